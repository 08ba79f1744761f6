#pragma once

// The shape of a fused tile, and what it keeps in registers and in shared memory.

#include <yoke/stencil/detail/lane.cuh>

namespace yoke::detail {

/// A thread holds `Width` x `Rows` cells of each slice. The loop over slices is unrolled `Period` times, and as many
/// are on their way from memory. A history shifts by renaming registers if the period is 2Rk + 1, and needs 2R + 1/k of
/// them for each cell and sweep.
template <int Depth, int Width, int Rows, int Warps, int Period, int BlocksPerProcessor>
struct FusedShape {
  static constexpr int depth = Depth;
  static constexpr int width = Width;
  static constexpr int rows = Rows;
  static constexpr int warps = Warps;
  static constexpr int period = Period;
  static constexpr int threads = Warps * warp_threads;
  static constexpr int blocks_per_processor = BlocksPerProcessor;
};

/// Where a tile lies and what it keeps, as types and constants.
template <class P, class Shape>
struct FusedGeometry {
  static constexpr bool planes = P::dimensions == 3;
  static constexpr int axis = planes ? 0 : 1;
  static constexpr int radius = P::radius;
  static constexpr int side = planes ? radius : 0;  ///< the rows of other warps that a thread reads
  static constexpr int window = 2 * radius + 1;
  static constexpr int rim_x = round_up(Shape::depth * radius, Shape::width);  // whole lanes: owned or not
  static constexpr int rim_y = Shape::depth * side;
  static constexpr int owned_x = warp_threads * Shape::width - 2 * rim_x;
  static constexpr int owned_y = planes ? Shape::warps * Shape::rows - 2 * rim_y : 1;
  static_assert(radius <= Shape::width && owned_x > 0 && owned_y > 0 && side <= 1);

  template <int I>
  using At = typename P::template At<I>;
  template <int I>
  using LaneOf = Lane<typename At<I>::Element, Shape::width>;
  /// Read by each sweep from the results of the sweep before.
  template <int I>
  static constexpr bool evolves = At<I>::field && !At<I>::written && P::template partner<I> >= 0;
  /// The same for every sweep, and read through the cache.
  template <int I>
  static constexpr bool coefficient = At<I>::field && !At<I>::written && !evolves<I>;

  template <int... I>
  static constexpr bool any_coefficient(int least_radius, std::integer_sequence<int, I...>) {
    return ((coefficient<I> && At<I>::radius >= least_radius) || ...);
  }
  template <int... I>
  static constexpr bool any_evolving_window(std::integer_sequence<int, I...>) {
    return ((evolves<I> && At<I>::role == Role::window) || ...);
  }
  /// The functor may not be called on cells outside the box, or at the edge of the stored ones.
  static constexpr bool branches = P::sees_index || any_coefficient(1, typename P::Sequence{});
  static constexpr bool has_coefficients = any_coefficient(0, typename P::Sequence{});
  static constexpr bool reads_corners = any_evolving_window(typename P::Sequence{});

  template <int I>
  struct OperandRegisters {
    /// The thread's first cell in the next slice to request, or, in a field that is written, in the last one finished.
    typename At<I>::Element* cursor;
    LaneOf<I> newest[Shape::rows];
    typename At<I>::Element history[evolves<I> ? Shape::depth : 1][window][Shape::rows + 2 * side]
                                   [Shape::width + 2 * radius];
  };

  template <int I>
  struct NotShared {};
  template <int I>
  struct SharedSlices {
    static constexpr int word = alignof(LaneOf<I>);
    static constexpr int words = sizeof(LaneOf<I>) / word;
    using Word = Lane<std::byte, word>;
    /// Each thread's own, so it needs no barrier. Word by word, so that a warp's accesses are consecutive.
    Word arriving[Shape::period][Shape::rows][words][Shape::threads];
    /// [parity][sweep][first or last row][thread]
    LaneOf<I> borders[planes ? 2 : 1][planes ? Shape::depth : 1][planes ? 2 : 1][planes ? Shape::threads : 1];
  };
  template <int I>
  struct OperandShared : std::conditional_t<evolves<I>, SharedSlices<I>, NotShared<I>> {};

  struct Shared {
    PerOperand<OperandShared, typename P::Sequence> operands;
    /// Where float sums go after a bounded run, so that they cost no second pair of registers.
    double widened[Shape::depth][P::tallies][P::reductions > 0 ? Shape::threads : 1];
  };
};

}  // namespace yoke::detail
