#pragma once

// The interface between the library and a path functor's kernels. A chunk is a run of consecutive paths whose moments
// are computed by one block of a GPU, or one task of a CPU. Chunks are the leaves of a binary tree, in which a node of
// level n covers 2^n chunks.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <yoke/runtime/stream.hpp>

namespace yoke::detail {

inline constexpr int chunk_lanes = 64;
inline constexpr int row_paths = 4 * chunk_lanes;  ///< a quad for each lane
inline constexpr int chunk_paths = 64 * row_paths;

/// Consecutive nodes of one level. An item is one node of one problem. Items are numbered by problem, and then by node.
struct NodeRange {
  std::int64_t first_path = 0;
  std::int64_t end_path = 0;  ///< cuts the last node short, but only at level 0
  int level = 0;
  int nodes = 1;

  [[nodiscard]] constexpr std::int64_t node_paths() const { return std::int64_t{chunk_paths} << level; }
  [[nodiscard]] constexpr std::int64_t start_of(int node) const { return first_path + node * node_paths(); }
  [[nodiscard]] constexpr std::int64_t paths_of(int node) const {
    return std::min(node_paths(), end_path - start_of(node));
  }
};

/// One device's share of a range's items.
struct PathLaunch {
  NodeRange range;
  int first_item = 0;
  int item_stride = 1;
  int items = 0;
  std::uint64_t seed = 0;
  const void* problems = nullptr;  ///< the functors
  double* chunk_moments = nullptr;
  double* item_moments = nullptr;

  [[nodiscard]] constexpr int chunks() const { return items << range.level; }
};

/// A batch of functors, with their type erased.
struct PathProblems {
  int values = 1;
  std::vector<std::byte> functors;
  std::vector<int> steps;  ///< of each problem
  void (*launch)(const Stream& stream, const PathLaunch& launch) = nullptr;
  bool sums_in_float = false;
};

}  // namespace yoke::detail
