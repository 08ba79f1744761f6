#pragma once

// The shapes of the plain kernels that a functor gets.

#include <yoke/stencil/detail/device/plain_kernel.cuh>

namespace yoke::detail {

/// The threads in a block of `total_partials`.
inline constexpr int total_threads = 256;

/// The number of cells along x that a thread takes. It aims at 16 bytes of the largest element, provided that every
/// field's lane is then a whole number of words.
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

/// Whether the stage reads exactly one field's neighbours, as a star of radius 2 or more that is symmetric along z.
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

}  // namespace yoke::detail
