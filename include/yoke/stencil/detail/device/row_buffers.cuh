#pragma once

// What the warps of the 2D fused kernel share: their buffers, their schedule of barriers, and the strip that they work
// on.

#include <yoke/stencil/detail/device/sweep_chain.cuh>

namespace yoke::detail {

/// A link's loop is unrolled `Period` times. If that is 2Rk + 1, for radius R and some integer k, the history shifts by
/// renaming registers alone, and takes 2R + 1/k registers for each cell and sweep.
template <int Depth, int Width, int Unroll, int Warps>
struct RowShape {
  static constexpr int depth = Depth;
  static constexpr int width = Width;
  static constexpr int rows = 1;
  static constexpr int unroll = Unroll;  ///< the rows of one iteration, between two barriers
  static constexpr int threads = Warps * warp_lanes;
  static constexpr int quads = Width / quad_cells;  ///< in a lane
  static constexpr int last_quad = warp_lanes * quads - 1;
  static constexpr int column_lanes = warp_lanes - 2 / quads;  ///< from one column of warps to the next
  static_assert(quads == 1 || quads == 2);
};

/// One lane's cells in an iteration's rows. A buffer is an array of these, as wide as the block.
template <class P, class Shape>
struct RowRecord {
  template <int I>
  using Quad = Lane<typename P::template Element<I>, quad_cells>;
  template <int I>
  struct Absent {};
  template <int I>
  struct Quads {
    Quad<I> quads[Shape::quads][Shape::unroll];
  };
  template <int I>
  struct Part : std::conditional_t<evolves<P, I>, Quads<I>, Absent<I>> {};
  using Parts = PerOperand<Part, typename P::Sequence>;

  /// An odd number of words, so that neighbouring lanes use different banks.
  static constexpr int bytes = (sizeof(Parts) / alignof(Parts) | 1) * alignof(Parts);

  template <int I>
  __device__ __forceinline__ Quad<I>& at(int quad, int phase) const {
    return reinterpret_cast<Parts*>(block_memory() + offset)->template at<I>().quads[quad][phase];
  }

  int offset;  ///< in the block's shared memory
};

/// One column of a block's warps, on some rows of a strip.
///
/// Time `t` is the row that enters the first link. Each link trails the one before by its own lag in rows, plus one
/// barrier. All warps must reach the same number of barriers, or the block would hang: one before the first row, one
/// for each iteration, and one for each link but the first. A link idles through those in which it has no work.
template <class P, class Shape>
struct RowColumn {
  __device__ __forceinline__ RowColumn(const SweepArgs& args, const RowTiling& tiling, int column, int strip, int begin,
                                       int end)
      : is_first(column == 0),
        is_last(column == tiling.columns - 1),
        starts_grid(begin == args.first[1]),
        buffers(tiling.buffers_offset + column * Shape::column_lanes * RowRecord<P, Shape>::bytes),
        lag(tiling.links * SweepChain<P, Shape>::lag),
        storing(begin + lag),
        last(end + lag) {
    const int left = tiling.origin_x + strip * tiling.owned_x;
    x = left - tiling.rim_x + column * Shape::column_lanes * Shape::width;
    owned_begin = max(max(left, x + quad_cells), static_cast<int>(args.work.begin[2]));
    owned_end = min(min(left + tiling.owned_x, x + Shape::last_quad * quad_cells), static_cast<int>(args.work.end[2]));
  }

  /// The time at which a link must start, if the links before it lag by `behind` rows in total.
  [[nodiscard]] __device__ __forceinline__ int start(int behind) const {
    return storing - round_up((starts_grid ? 1 : 2) * (lag - behind), Shape::unroll);
  }
  /// Whether this column writes the quad. A warp's outermost quads are written by the neighbouring columns, where there
  /// are any.
  [[nodiscard]] __device__ __forceinline__ bool writes(int quad) const {
    return (quad != 0 || is_first) && (quad != Shape::last_quad || is_last);
  }

  bool is_first;
  bool is_last;
  bool starts_grid;  ///< so no other block counts its first rows
  int buffers;       ///< the offset of its first lane in the first buffer
  int lag;           ///< of all links
  int storing;       ///< the time at which the first owned row leaves the last link
  int last;
  int x;
  int owned_begin;  ///< the cells that it counts and stores
  int owned_end;
};

__device__ __forceinline__ void idle_for(int barriers) {
#pragma unroll 1
  for (; barriers > 0; --barriers) sync_warps();
}

}  // namespace yoke::detail
