#include <algorithm>
#include <random>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/size.hpp>

#include "table/gpu_kernels.hpp"
#include "table/shard.hpp"

namespace yoke::detail::table {
namespace {

constexpr std::size_t least_scratch = 4 * region_bytes;
constexpr std::size_t piece_bytes = std::size_t{32} << 20;
constexpr unsigned hasty_probes = 32;  // growing is cheaper than searching a crowded region to its end

/// Tables differ in their hash, or one's keys would come out in an order that crowds another's first regions.
std::uint64_t draw_seed() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>()(source);
}

}  // namespace

Shard::Shard(const Stream& stream, unsigned word_bytes, const TableOptions& options)
    : stream_(stream),
      counters_(stream),
      memory_(stream.device(), least_regions * region_bytes),
      scratch_(Buffer(stream.device(), least_scratch)),
      storage_{memory_.data(), least_regions, static_cast<std::uint8_t>(word_bytes),
               options.seed != 0 ? options.seed : draw_seed()},
      grow_(options.grow) {
  clear();
}

std::size_t Shard::size() {
  if (!lent_) return size_;
  const Counters::Values by_kernels = counters_.take();
  refused_by_kernels_ += by_kernels[1];
  return size_ += by_kernels[0];
}

std::size_t Shard::take_refused_by_kernels() {
  size_ = size();
  return std::exchange(refused_by_kernels_, 0);
}

Loan Shard::lend() {
  lent_ = true;
  return {storage_.words, storage_.regions, storage_.seed, counters_.at(0), counters_.at(1)};
}

void Shard::clear() {
  blank_regions(stream_, storage_, {0, storage_.regions}, blank_, true);
  static_cast<void>(counters_.take());
  size_ = erased_ = offered_ = 0;
  novelty_ = 1;
}

void Shard::find(const FindJob& job) {
  const auto plan = stream_.device().info().runs_warp_kernels ? FindPlan::choose(storage_, job.count) : std::nullopt;
  if (plan && enlarge_scratch(plan->scratch_bytes())) {
    find_by_sections(stream_, storage_, job, *plan, scratch_.data());
  } else {
    find_items(stream_, storage_, job);
  }
  stream_.sync();
}

std::size_t Shard::erase(const Items& items) {
  const std::size_t before = size();
  erase_items(stream_, storage_, items, counters_.at(0));
  const std::size_t gone = counters_.take()[0];
  size_ = before - gone;
  erased_ += gone;
  return gone;
}

void Shard::begin_insertions() {
  stuck_ = false;
  carries_ = 0;
}

void Shard::insert(const Items& items, Op op, Insertion* outcomes, Report& report) {
  size_ = size();
  blank_for(op);
  for (std::size_t done = 0; done < items.count;) {
    if (!stuck_ && size_ + erased_ > capacity() && erased_ > storage_.slots() / 32) sweep();
    const std::size_t length = next_slice(items.count - done);
    const std::size_t before = size_;
    insert_slice({items.part(done, length), op, outcomes != nullptr ? outcomes + done : nullptr}, !may_grow(), report);
    done += length;
    offered_ += length;
    const double share = static_cast<double>(size_ - before + 1) / length;
    novelty_ = std::min(1.0, 2 * share);
    if (size_ > capacity()) grow_for(static_cast<std::size_t>(share * (items.count - done)));
  }
}

/// Room for all of a batch would be wasted if its keys repeat. So it goes in slices that are likely to fit, judging by
/// the last one, and the table grows between them by what they show.
std::size_t Shard::next_slice(std::size_t remaining) const {
  if (!may_grow()) return remaining;
  const double slots = storage_.slots();
  const double room = std::max(0.92 * slots - size_ - erased_, 0.05 * slots);
  return std::min<double>(remaining, std::max(room, std::min(room / novelty_, 4.0 * offered_)));
}

Pile Shard::pile_in(void* memory, std::size_t room) const {
  const Column keys{memory, storage_.word_bytes};
  return {keys, keys.from(room), counters_.at(1)};
}

bool Shard::enlarge_scratch(std::size_t bytes) {
  if (bytes <= scratch_.room()) return true;
  stream_.sync();
  scratch_.enlarge([&] { return try_allocate(stream_.device(), bytes + bytes / 64); });  // the next may need more
  return bytes <= scratch_.room();
}

std::span<std::byte> Shard::piece_of_scratch(std::size_t bytes) {
  enlarge_scratch(std::min(piece_bytes, bytes));
  return {scratch_.data(), std::min(piece_bytes, scratch_.room())};
}

void Shard::insert_slice(InsertJob job, bool thorough, Report& report) {
  const std::size_t count = job.items.count;
  const std::size_t pair_bytes = 2 * storage_.word_bytes;
  std::optional<BuildPlan> plan;
  // A bulk build reports each existing key by a random write, which costs more than a lookup.
  const bool suits_build = job.outcomes == nullptr || (!job.retry && novelty_ == 1);
  if (stream_.device().info().runs_warp_kernels && suits_build) plan = BuildPlan::choose(storage_, count);
  if (plan && !(can_build_on(stream_.device(), storage_) && enlarge_scratch(plan->scratch_bytes()))) plan.reset();
  if (!plan && !enlarge_scratch(count * pair_bytes)) {
    for (const std::size_t first : {std::size_t{0}, count / 2}) {
      InsertJob half = job;
      half.items = job.items.part(first, first == 0 ? count / 2 : count - first);
      if (job.outcomes != nullptr) half.outcomes += first;
      insert_slice(half, thorough, report);
    }
    return;
  }

  job.refused = pile_in(scratch_.data(), count);
  job.added = counters_.at(0);
  job.carries = {counters_.at(2)};
  job.probes = thorough || stuck_ ? region_buckets : hasty_probes;
  if (plan) {
    build_on_gpu(stream_, storage_, job, *plan, scratch_.data(), size_ + erased_ == 0);
  } else {
    insert_items(stream_, storage_, job);
  }
  const auto [added, refused, carries] = counters_.take();
  carries_ += carries;
  size_ += added;
  report.new_keys += added;
  if (refused > 0) deal_with_refused(job, refused, job.probes == region_buckets, report);
}

void Shard::deal_with_refused(InsertJob job, std::size_t refused, bool thorough, Report& report) {
  // The host holds them, since the device may have no room and its scratch is needed again.
  const Buffer on_host(stream_.device(), 2 * refused * storage_.word_bytes, MemoryKind::pinned);
  const Pile pile = pile_in(on_host.data(), refused);
  copy(pile.keys.data, job.refused.keys.data, refused * storage_.word_bytes, stream_);
  copy(pile.values.data, job.refused.values.data, refused * storage_.word_bytes, stream_);
  stream_.sync();

  // Keys that were chosen to share a region must not make a nearly empty table take all the memory.
  const bool crowded = size_ > (thorough ? storage_.slots() / 16 : capacity());
  const bool can_sweep = erased_ > 0 && !stuck_ && (thorough || !crowded);
  if (can_sweep) sweep();
  const bool made_room = can_sweep || (crowded && grow_for(refused));
  if (thorough && !made_room) {
    stuck_ = true;
    for (std::size_t i = 0; i < refused; ++i) report.not_stored.push_back(pile.keys.get(i));
    return;
  }
  job.retry = job.outcomes != nullptr;
  if (!job.retry) job.items = {pile.keys, pile.values, refused};
  insert_slice(job, !made_room || !may_grow(), report);
}

void Shard::blank_for(Op op) {
  if (op == Op::keep || identity_of<std::uint64_t>(op) == identity_of<std::uint64_t>(blank_)) return;
  blank_ = op;
  blank_regions(stream_, storage_, {0, storage_.regions}, blank_, false);
}

bool Shard::grow_for(std::size_t more_keys) {
  if (!may_grow()) return false;
  const std::size_t least = capacity() + capacity() / 4;
  for (std::size_t keys = std::clamp(size_ + more_keys, 2 * capacity(), 16 * capacity()); keys >= least;
       keys -= keys / 4) {
    if (rebuild(keys)) return true;
  }
  return false;
}

std::size_t Shard::bytes_to_reserve(std::size_t keys) const {
  const std::size_t most_keys = std::size_t{most_regions} * region_bytes / 2 / storage_.word_bytes * 4 / 5;
  if (keys > most_keys) {
    throw InputError(fmt::format("a table holds at most {} keys on each device, not {}", most_keys, keys));
  }
  return keys <= capacity() ? 0 : keys * storage_.word_bytes * 5 / 2;
}

void Shard::reserve(std::size_t keys) {
  size_ = size();
  if (keys <= capacity() || rebuild(keys)) return;
  throw OutOfMemory(stream_.device().label(), bytes_to_reserve(keys), stream_.device().free_bytes());
}

/// Moves to new memory with room for `keys`. False, with nothing changed, if that cannot be done.
bool Shard::rebuild(std::size_t keys) {
  const std::size_t region_slots = storage_.slots() / storage_.regions;
  if (keys > most_regions * region_slots * 4 / 5) return false;
  Storage larger = storage_;
  larger.regions = ceil_div(5 * keys, 4 * region_slots);
  Buffer memory = try_allocate(stream_.device(), larger.bytes());
  if (memory.size_bytes() == 0) return false;
  larger.words = memory.data();
  blank_regions(stream_, larger, {0, larger.regions}, blank_, true);
  move_slots(stream_, storage_, larger, counters_.at(1));
  if (counters_.take()[1] > 0) return false;
  memory_ = std::move(memory);
  storage_ = larger;
  erased_ = 0;
  return true;
}

/// Frees the erased slots, a few regions at a time and in place. A region's keys always fit it again.
void Shard::sweep() {
  enlarge_scratch(2 * std::min(piece_bytes, storage_.bytes()));
  const unsigned step = std::min(piece_bytes, scratch_.room() / 2) / region_bytes;
  const std::size_t room = step * storage_.slots() / storage_.regions;
  const Pile kept = pile_in(scratch_.data(), room);
  for (unsigned first = 0; first < storage_.regions; first += step) {
    const RegionRange range{first, std::min(step, storage_.regions - first)};
    extract_regions(stream_, storage_, range, kept);
    const Items items{kept.keys, kept.values, counters_.take()[1]};
    blank_regions(stream_, storage_, range, blank_, true);
    insert_items(stream_, storage_,
                 {.items = items, .refused = pile_in(kept.values.at(room), room), .added = counters_.at(0)});
    static_cast<void>(counters_.take());
  }
  erased_ = 0;
}

void Shard::for_each_piece(const Items& like, const std::function<void(const Items&)>& use) {
  if (size() == 0) return;
  const unsigned step = piece_of_scratch(storage_.bytes()).size() / region_bytes;
  const Pile words = pile_in(scratch_.data(), step * storage_.slots() / storage_.regions);
  const Pile piece{like.keys.over(words.keys.data), like.values.over(words.values.data), words.count};
  for (unsigned first = 0; first < storage_.regions; first += step) {
    extract_regions(stream_, storage_, {first, std::min(step, storage_.regions - first)}, piece);
    if (const std::size_t count = counters_.take()[1]; count > 0) use({piece.keys, piece.values, count});
  }
}

}  // namespace yoke::detail::table
