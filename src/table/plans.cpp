#include <algorithm>
#include <bit>

#include <yoke/core/size.hpp>

#include "table/gpu_kernels.hpp"

namespace yoke::detail::table {

std::optional<BuildPlan> BuildPlan::choose(const Storage& table, std::size_t count) {
  constexpr unsigned cached_regions = 512;    // a table this small stays in the L2 cache
  constexpr std::size_t slots_per_item = 10;  // with more, the pass over the table costs more than it saves
  if (table.regions <= cached_regions || table.regions > most_ways * most_ways) return {};
  if (count < table.slots() / slots_per_item || count >= std::size_t{1} << 31) return {};

  const unsigned fine_bits = (std::bit_width(table.regions - 1) + 1) / 2;
  const std::size_t fine_share = ceil_div<std::size_t>(count, table.regions);
  const std::size_t coarse_share = fine_share << fine_bits;
  const auto aligned = [](std::size_t pairs) { return static_cast<unsigned>(round_up<std::size_t>(pairs, 16)); };
  return BuildPlan{.count = count,
                   .pair_bytes = 2U * table.word_bytes,
                   .regions = table.regions,
                   .fine_bits = fine_bits,
                   .coarse_bins = ceil_div(table.regions, 1U << fine_bits),
                   .coarse_room = aligned(coarse_share + coarse_share / 32),
                   .fine_room = aligned(fine_share + fine_share / 8 + 32)};
}

std::optional<FindPlan> FindPlan::choose(const Storage& table, std::size_t count) {
  constexpr std::size_t section_bytes = 8 << 20;  // a few are searched at one time, and all must stay in the cache
  constexpr std::size_t keys_per_bucket = 2;      // with fewer, the sorting costs more than the cache saves
  const std::size_t sections = ceil_div(table.bytes(), section_bytes);
  if (table.bytes() < uncached_table_bytes || sections > BuildPlan::most_ways) return {};
  if (count < keys_per_bucket * table.regions * region_buckets || count >= std::size_t{1} << 31) return {};
  return FindPlan{.count = count,
                  .word_bytes = table.word_bytes,
                  .tiles = static_cast<unsigned>(ceil_div<std::size_t>(count, tile_bytes / table.word_bytes)),
                  .sections = static_cast<unsigned>(sections)};
}

}  // namespace yoke::detail::table
