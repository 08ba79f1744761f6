#pragma once

// Chooses which precompiled fused kernels a functor gets under CUDA, and in what shapes. There are few, because each
// takes seconds to compile.

#include <yoke/stencil/detail/device/fused_planes.cuh>
#include <yoke/stencil/detail/device/fused_rows.cuh>
#include <yoke/stencil/detail/device/plain_shapes.cuh>

namespace yoke::detail {

/// A shape is `void` where the stage has no such kernel.
template <class Shape>
inline constexpr bool has_kernel = !std::is_same_v<Shape, void>;

/// What each sweep of a fused kernel costs a thread that holds `width` x `rows` cells.
struct FusedCost {
  int registers = 0;  ///< 0 if the stage cannot be fused
  int coefficient_bytes = 0;
};

template <class P>
constexpr FusedCost fused_cost(int width, int rows) {
  if (P::dimensions == 1 || P::radius == 0 || P::radius > (P::dimensions == 2 ? 2 : 1)) return {};
  if (!P::operands.writes_only_next() || P::operands.crosses_grids()) return {};
  FusedCost cost;
  int unread = P::operands.count(Role::next);
  for (int position = 0; position < P::count; ++position) {
    const OperandInfo& operand = P::operands[position];
    const bool paired = P::is_replaced(position);
    if (!is_read_only_field(operand.role)) continue;
    unread -= paired ? 1 : 0;
    const int margin = operand.is_window() ? 2 * operand.radius() : 0;
    const int words = (width + margin) * (rows + (P::dimensions == 3 ? margin : 0)) * ceil_div(operand.bytes, 4);
    const int slices = P::radius + operand.radius() + 1;
    (paired ? cost.registers : cost.coefficient_bytes) += paired ? slices * words : operand.bytes;
  }
  // Each sweep reads the coefficients again, so with many of them the caches overflow and one sweep a pass is faster.
  if (unread > 0 || cost.coefficient_bytes > (P::dimensions == 2 ? 32 : 16)) return {};
  cost.registers += P::reductions;
  return cost;
}

/// One block of eight warps per multiprocessor, which gives each thread the maximum number of registers.
template <class P>
struct PlaneShapes {
  static constexpr int width = lane_width(P::operands);
  static constexpr int budget = 208;
  static constexpr int rows = 2 * fused_cost<P>(width, 4).registers <= budget ? 4 : 2;
  static constexpr int registers = fused_cost<P>(width, rows).registers;
  static constexpr int depth = P::dimensions == 3 && registers > 0 ? std::min(budget / registers, 4) : 0;

  using Planes = std::conditional_t<(depth >= 2), PlaneShape<depth, width, rows, 8>, void>;
};

/// Chooses the deepest link whose history fits in registers with sixteen warps. If a wide lane, of two quads, fits too,
/// it serves large grids, because it has half the shuffles and half the rim. The narrow kernel then gets more warps,
/// for small grids.
template <class P>
struct RowShapes {
  static constexpr int budget = 104;
  static constexpr FusedCost narrow = fused_cost<P>(quad_cells, 1);
  static constexpr int depth = P::dimensions == 2 && narrow.registers > 0
                                   ? std::min(budget / narrow.registers, quad_cells / P::radius)
                                   : 0;
  // A wide lane would use only half of each memory sector when loading coefficients.
  static constexpr bool has_wide = depth > 0 && narrow.coefficient_bytes == 0 &&
                                   depth* fused_cost<P>(2 * quad_cells, 1).registers <= budget;

  using Wide = std::conditional_t<has_wide, RowShape<depth, 2 * quad_cells, 5, 16>, void>;
  using Narrow =
      std::conditional_t<(depth > 0), RowShape<depth, quad_cells, 2 * P::radius + 1, has_wide ? 24 : 16>, void>;
};

}  // namespace yoke::detail
