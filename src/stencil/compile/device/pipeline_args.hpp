#pragma once

// What the library and a kernel that it compiles at run time agree on. Axes are in the kernel's order: the one that is
// streamed, then rows, then cells along a row.

#include <yoke/stencil/detail/device/tally.hpp>

namespace yoke::detail {

// A kernel's arguments may take 4 KiB.
inline constexpr int max_fused_nodes = 16;
inline constexpr int max_fused_fields = 24;
inline constexpr int max_fused_inputs = 32;
inline constexpr int max_fused_constant_bytes = 2048;

struct Range {
  int begin;
  int end;

  [[nodiscard]] YOKE_FUNCTION constexpr bool contains(int index) const { return index >= begin && index < end; }
  friend constexpr bool operator==(const Range&, const Range&) = default;
};

/// The loop body is generated in three forms, because every case that it must handle makes it slower.
enum class Form {
  quick,    ///< every widespread stage is active in every cell, and nothing else happens
  edge,     ///< also boxes and boundaries across the streamed axis, which are the same in each slice
  careful,  ///< also those along it, points, and turns that are left out
};

/// One block's work.
struct GpuTile {
  Range owned[3];
  int first_row;  ///< of the block's first thread, as is `first_cell`
  int first_cell;
  Range iterations;
  int first_stretch;
  int first_visit;
  bool is_at_edge;  ///< its stretches use the edge form instead of the quick one
};

/// Quick iterations, and then careful ones.
struct Stretch {
  int quick_end;
  int end;
};

/// A source or receiver that one thread holds in one iteration. A tile's visits are sorted by `moment`, and end with a
/// sentinel that is never reached.
struct Visit {
  int moment;  ///< iteration * ops + op, counted from the tile's first iteration
  int thread;
  int cell;  ///< among the thread's
  int point;
};

/// A stage, or points.
struct NodeArgs {
  Range box[3];
  void* values;  ///< Partials, [turn][reduction][item]; or the points' values, [turn][item]
  std::ptrdiff_t items;
  unsigned* stray;
};

struct PipelineArgs {
  const GpuTile* tiles;
  const Stretch* stretches;
  const Visit* visits;
  const int* skip;  ///< as in SweepArgs
  std::ptrdiff_t slice_stride;
  int row_stride;
  Range stored[3];
  int size[3];  ///< the grid's cells
  /// A pass of fewer turns than the kernel has leaves out the first ones.
  int skipped_turns;
  std::int64_t step;  ///< the step number of turn 0, even if that turn is skipped
  const std::byte* sources[max_fused_fields];
  std::byte* destinations[max_fused_fields];  ///< null if this launch does not write it
  const void* inputs[max_fused_inputs];       ///< profiles and scalars
  NodeArgs nodes[max_fused_nodes];
  alignas(16) std::byte constants[max_fused_constant_bytes];  ///< each stage's functor and parameters
};

}  // namespace yoke::detail
