#pragma once

// The operations that a GPU does in a way of its own.

#include <optional>

#include "table/kernels.hpp"

namespace yoke::detail::table {

/// A smaller table mostly stays in a GPU's L2 cache.
inline constexpr std::size_t uncached_table_bytes = std::size_t{64} << 20;

/// The partitioned build sorts a batch into coarse bins, sorts each of those into a bin for each region, and then
/// builds each region in shared memory. Nothing is counted first: bins have room for a little more than their share,
/// and what they cannot hold spills to a pile that is inserted key by key. If outcomes are wanted, each key
/// travels with its position in place of its value. All start as `added`, so only the others cost a random write.
struct BuildPlan {
  static constexpr unsigned most_ways = 512;

  /// Nothing where inserting key by key is faster.
  static std::optional<BuildPlan> choose(const Storage& table, std::size_t count);

  [[nodiscard]] std::size_t coarse_pairs() const { return std::size_t{coarse_bins} * coarse_room; }
  [[nodiscard]] std::size_t fine_pairs() const { return std::size_t{regions} * fine_room; }
  [[nodiscard]] std::size_t counter_bytes() const { return 8 + 4 * std::size_t{coarse_bins + regions}; }
  /// The coarse bins come first, and are free again before any key is refused.
  [[nodiscard]] std::size_t scratch_bytes() const {
    return (coarse_pairs() + fine_pairs() + count) * pair_bytes + counter_bytes();
  }

  std::size_t count;
  unsigned pair_bytes;
  unsigned regions;
  unsigned fine_bits;  ///< a coarse bin covers 2^fine_bits regions
  unsigned coarse_bins;
  unsigned coarse_room;
  unsigned fine_room;
};

/// The partitioned search cuts the table into sections that fit the L2 cache, and sorts each tile of the batch by
/// section. It then searches one section after another, for the keys of all tiles, and puts each tile's answers back
/// in order. No key leaves its tile, so nothing is counted or spilled, and skewed keys need no more memory.
struct FindPlan {
  static constexpr unsigned tile_bytes = 32 << 10;

  /// Nothing where searching key by key is faster.
  static std::optional<FindPlan> choose(const Storage& table, std::size_t count);

  /// For each key a word, a place and a flag, and for each tile the sections' ends.
  [[nodiscard]] std::size_t scratch_bytes() const {
    return count * (word_bytes + 2 + 1) + std::size_t{tiles} * sections * 2;
  }

  std::size_t count;
  unsigned word_bytes;
  unsigned tiles;
  unsigned sections;
};

/// False on Turing, whose 64 KiB of shared memory do not hold a tile and its counts.
bool can_build_on(const Device& gpu, const Storage& table);
/// `job` is no retry. The regions of an `untouched` table are not read.
void build_on_gpu(const Stream& stream, const Storage& table, const InsertJob& job, const BuildPlan& plan,
                  void* scratch, bool untouched);
void insert_on_gpu(const Stream& stream, const Storage& table, const InsertJob& job);
void find_on_gpu(const Stream& stream, const Storage& table, const FindJob& job);
void find_by_sections(const Stream& stream, const Storage& table, const FindJob& job, const FindPlan& plan,
                      void* scratch);

}  // namespace yoke::detail::table
