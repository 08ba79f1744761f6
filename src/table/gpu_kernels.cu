#include <algorithm>

#include <yoke/core/size.hpp>

#include "table/build.cuh"
#include "table/partitioned_find.cuh"
#include "table/probe.cuh"

namespace yoke::detail::table {
namespace {

struct Shape {
  std::size_t blocks;
  unsigned threads;
  unsigned rows = 1;
  std::size_t shared_bytes = 0;
};

template <class... Parameters>
void run(const Stream& stream, void (*kernel)(Parameters...), const Shape& shape,
         std::type_identity_t<Parameters>... parameters) {
  void* arguments[] = {&parameters...};
  launch(stream, GpuKernel{reinterpret_cast<const void*>(kernel), {shape.threads, 1, 1}, shape.shared_bytes},
         {static_cast<unsigned>(shape.blocks), shape.rows, 1}, arguments);
}

template <class Word>
void insert_directly(const Stream& stream, const Slots<Word>& table, const InsertJob& job, const Pile& spill) {
  std::size_t blocks = std::min<std::size_t>(
      resident_blocks(stream.device(), {reinterpret_cast<const void*>(insert_each<Word>), {probe_threads, 1, 1}}),
      ceil_div<std::size_t>(job.items.count, probe_threads));
  // Three blocks for each multiprocessor beat eight, probably since a bucket stays cached from its read to its write.
  if (job.op == Op::keep && spill.count == nullptr && std::size_t{table.regions} * region_bytes >= uncached_table_bytes)
    blocks = std::min<std::size_t>(blocks, std::size_t{3} * stream.device().info().processors);
  run(stream, insert_each<Word>, {blocks, probe_threads}, table, job, spill);
}

template <class Word>
constexpr std::size_t tile_bytes = sort_tile<Word> * sizeof(Pair<Word>);

template <class Word>
bool tiles_fit(const Device& gpu, const Slots<Word>& /*table*/) {
  return resident_blocks(
             gpu, {reinterpret_cast<const void*>(sort_coarsely<Word>), {sort_threads, 1, 1}, tile_bytes<Word>}) > 0;
}

template <class Word>
void build(const Stream& stream, const Slots<Word>& table, const InsertJob& job, const BuildPlan& plan, void* scratch,
           bool untouched) {
  auto* coarse_pairs = static_cast<Pair<Word>*>(scratch);
  Pair<Word>* fine_pairs = coarse_pairs + plan.coarse_pairs();
  auto* spill_words = reinterpret_cast<Word*>(fine_pairs + plan.fine_pairs());
  auto* spilled = reinterpret_cast<std::uint64_t*>(spill_words + 2 * plan.count);
  auto* offered = reinterpret_cast<unsigned*>(spilled + 1);
  const Bins<Word> coarse{coarse_pairs, offered, plan.coarse_room};
  const Bins<Word> fine{fine_pairs, offered + plan.coarse_bins, plan.fine_room};
  const Pile spill{{spill_words, sizeof(Word)}, {spill_words + plan.count, sizeof(Word)}, spilled};

  constexpr std::size_t tile = sort_tile<Word>;
  fill_bytes(spilled, std::byte{0}, plan.counter_bytes(), stream);
  Items sorted = job.items;
  auto* builder = job.op == Op::keep ? build_regions<Word, Extra::none> : build_regions<Word, Extra::combines>;
  if (job.outcomes != nullptr) {
    fill_bytes(job.outcomes, static_cast<std::byte>(Insertion::added), plan.count, stream);
    sorted.values = Column::positions();
    builder = build_regions<Word, Extra::tells_outcomes>;
  }
  run(stream, sort_coarsely<Word>, {ceil_div(plan.count, tile), sort_threads, 1, tile_bytes<Word>}, table, sorted,
      plan.fine_bits, coarse, spill);
  run(stream, sort_finely<Word>,
      {ceil_div<std::size_t>(coarse.room, tile), sort_threads, plan.coarse_bins, tile_bytes<Word>}, table, coarse,
      plan.fine_bits, fine, spill);
  run(stream, builder, {table.regions, build_threads}, table, fine, job, untouched, spill);
  insert_directly(stream, table, job, spill);
}

template <class Word>
void find(const Stream& stream, const Slots<Word>& table, const FindJob& job) {
  run(stream, find_each<Word>, {ceil_div<std::size_t>(job.count, probe_threads), probe_threads}, table, job);
}

template <class Word>
void find_sorted(const Stream& stream, const Slots<Word>& table, const FindJob& job, const FindPlan& plan,
                 void* scratch) {
  auto* words = static_cast<Word*>(scratch);
  auto* places = reinterpret_cast<std::uint16_t*>(words + plan.count);
  std::uint16_t* ends = places + plan.count;
  auto* found = reinterpret_cast<std::uint8_t*>(ends + std::size_t{plan.tiles} * plan.sections);
  const SortedTiles<Word> sorted{
      words,      places,       ends, job.found.data != nullptr ? found : nullptr, static_cast<unsigned>(plan.count),
      plan.tiles, plan.sections};
  run(stream, sort_by_section<Word>, {plan.tiles, sort_threads}, table, job.keys, sorted);
  run(stream, find_in_section<Word>, {ceil_div<unsigned>(plan.tiles, warp_lanes), probe_threads, plan.sections}, table,
      sorted);
  run(stream, answer_in_order<Word>, {plan.tiles, sort_threads}, sorted, job);
}

}  // namespace

bool can_build_on(const Device& gpu, const Storage& table) {
  bool fits = false;
  table.visit([&](const auto& slots) { fits = tiles_fit(gpu, slots); });
  return fits;
}

void build_on_gpu(const Stream& stream, const Storage& table, const InsertJob& job, const BuildPlan& plan,
                  void* scratch, bool untouched) {
  table.visit([&](const auto& slots) { build(stream, slots, job, plan, scratch, untouched); });
}

void insert_on_gpu(const Stream& stream, const Storage& table, const InsertJob& job) {
  table.visit([&](const auto& slots) { insert_directly(stream, slots, job, {}); });
}

void find_on_gpu(const Stream& stream, const Storage& table, const FindJob& job) {
  table.visit([&](const auto& slots) { find(stream, slots, job); });
}

void find_by_sections(const Stream& stream, const Storage& table, const FindJob& job, const FindPlan& plan,
                      void* scratch) {
  table.visit([&](const auto& slots) { find_sorted(stream, slots, job, plan, scratch); });
}

}  // namespace yoke::detail::table
