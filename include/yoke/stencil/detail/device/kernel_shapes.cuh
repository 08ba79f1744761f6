#pragma once

// Which GPU kernels a functor gets, and in what shapes. Few, because each takes seconds to compile.

#include <yoke/stencil/detail/device/fused_planes.cuh>
#include <yoke/stencil/detail/device/fused_rows.cuh>
#include <yoke/stencil/detail/device/plain_kernel.cuh>

namespace yoke::detail {

/// Of a block of `total_partials`.
inline constexpr int total_threads = 256;

/// A shape is `void` where the stage has no such kernel.
template <class Shape>
inline constexpr bool has_kernel = !std::is_same_v<Shape, void>;

/// The cells along x that a thread takes: 16 bytes of the largest element, where every field then moves in whole words.
constexpr int lane_width(const Operands& operands) {
  bool narrow = false;
  for (const OperandInfo& operand : operands) {
    if (is_field(operand.role) && operand.bytes % 2 != 0) return 4;
    narrow = narrow || (is_field(operand.role) && operand.bytes > 4);
  }
  return narrow ? 2 : 4;
}

/// A longer run shares more loads, and takes more registers.
constexpr int plain_length(int dimensions, const Operands& operands) {
  int bytes = 0;
  for (const OperandInfo& operand : operands) {
    if (is_field(operand.role)) bytes += operand.bytes * (operand.is_window() ? 3 * operand.radius() : 1);
  }
  return dimensions == 1 || bytes > 64 ? 1 : bytes > 16 || operands.radius() > 2 ? 2 : 4;
}

/// What a fused tile keeps for each sweep, with one lane of `width` x `rows` cells a thread.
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

/// Whether the stage reads one field far along z, and as far each way.
constexpr bool suits_marching(const Operands& operands) {
  bool suits = operands.count(Role::neighbours) == 1 && operands.radius() > 1;
  for (const OperandInfo& operand : operands) {
    if (operand.role != Role::neighbours) continue;
    suits = suits && operand.is_star() && -operand.shape.low[0] == operand.radius() &&
            operand.shape.high[0] == operand.radius();
  }
  return suits;
}

template <class P>
struct PlainShapes {
  static constexpr int width = lane_width(P::operands);
  static constexpr int length = plain_length(P::dimensions, P::operands);

  using Plain = std::conditional_t<suits_marching(P::operands), PlainShape<3, width, 64, 16, 16, true>,
                                   PlainShape<P::dimensions, width, length>>;
  using Exact = PlainShape<P::dimensions, width, std::min(length, 2)>;
};

/// A block of eight warps to a multiprocessor, with all the registers that a thread can have.
template <class P>
struct PlaneShapes {
  static constexpr int width = lane_width(P::operands);
  static constexpr int budget = 208;
  static constexpr int rows = 2 * fused_cost<P>(width, 4).registers <= budget ? 4 : 2;
  static constexpr int registers = fused_cost<P>(width, rows).registers;
  static constexpr int depth = P::dimensions == 3 && registers > 0 ? std::min(budget / registers, 4) : 0;

  using Planes = std::conditional_t<(depth >= 2), PlaneShape<depth, width, rows, 8>, void>;
};

/// The deepest link whose history fits the registers of sixteen warps. If a lane of two quads fits too, that takes the
/// large grids, because it has half the shuffles and half the rim; the narrow one then has more warps, for small grids.
template <class P>
struct RowShapes {
  static constexpr int budget = 104;
  static constexpr FusedCost narrow = fused_cost<P>(quad_cells, 1);
  static constexpr int depth = P::dimensions == 2 && narrow.registers > 0
                                   ? std::min(budget / narrow.registers, quad_cells / P::radius)
                                   : 0;
  // A wide lane would load coefficients in halves of sectors.
  static constexpr bool has_wide = depth > 0 && narrow.coefficient_bytes == 0 &&
                                   depth* fused_cost<P>(2 * quad_cells, 1).registers <= budget;

  using Wide = std::conditional_t<has_wide, RowShape<depth, 2 * quad_cells, 5, 16>, void>;
  using Narrow =
      std::conditional_t<(depth > 0), RowShape<depth, quad_cells, 2 * P::radius + 1, has_wide ? 24 : 16>, void>;
};

}  // namespace yoke::detail
