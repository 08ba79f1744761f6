#pragma once

// Which GPU kernels a functor gets, and in what shapes. Few, because each takes seconds to compile.

#include <algorithm>

#include <yoke/stencil/detail/fused_kernel.cuh>
#include <yoke/stencil/detail/plain_kernel.cuh>

namespace yoke::detail {

/// The cells along x that a thread takes: 16 bytes of the largest element, where every field then moves in whole words.
constexpr int lane_width(Operands operands) {
  bool narrow = false;
  for (const OperandInfo& operand : operands) {
    if (is_field(operand.role) && operand.bytes % 2 != 0) return 4;
    narrow = narrow || (is_field(operand.role) && operand.bytes > 4);
  }
  return narrow ? 2 : 4;
}

/// A longer run shares more loads, and takes more registers.
constexpr int plain_length(int dimensions, Operands operands) {
  int bytes = 0;
  for (const OperandInfo& operand : operands) {
    if (is_field(operand.role)) bytes += operand.bytes * (operand.role == Role::window ? operand.radius * 3 : 1);
  }
  return dimensions == 1 || bytes > 32 ? 1 : bytes > 16 ? 2 : 4;
}

/// The registers that a thread keeps for each fused sweep; 0 if the stage cannot be fused.
template <class P>
constexpr int registers_per_sweep(int width, int rows) {
  if (P::dimensions == 1 || P::radius == 0 || P::radius > (P::dimensions == 2 ? 2 : 1)) return 0;
  int registers = 0;
  for (int position = 0; position < P::count; ++position) {
    const OperandInfo& operand = P::operands[position];
    const bool paired = P::partners[position] >= 0;
    if (is_written(operand.role) && !paired) return 0;
    if (!is_read_only_field(operand.role) || !paired) continue;
    const int margin = operand.role == Role::window ? 2 * operand.radius : 0;
    const int cells = (width + margin) * (rows + (P::dimensions == 3 ? margin : 0));
    registers += (P::radius + operand.radius + 1) * cells * ceil_div(operand.bytes, 4);
  }
  return registers == 0 ? 0 : registers + 2 * P::reductions;
}

template <class P>
void add_fused_kernels(StageKernels& kernels) {
  constexpr bool planes = P::dimensions == 3;
  constexpr int width = planes ? lane_width(P::operands) : 4;
  constexpr int register_budget = 208;
  constexpr int rows = !planes ? 1 : registers_per_sweep<P>(width, 4) * 2 <= register_budget ? 4 : 2;
  constexpr int per_sweep = registers_per_sweep<P>(width, rows);
  constexpr int depth = per_sweep == 0 ? 0 : std::min(register_budget / per_sweep, planes ? 4 : 12 / P::radius);
  constexpr int window = 2 * P::radius + 1;
  if constexpr (planes && depth >= 2) {
    kernels.fused.push_back(fused_kernel<P, FusedShape<depth, width, rows, 8, window, 1>>());
  } else if constexpr (depth >= 2) {
    constexpr int period = P::radius == 1 ? 2 * window : window;
    kernels.fused.push_back(fused_kernel<P, FusedShape<depth, width, 1, 4, period, 2>>());
    if constexpr (depth >= 8) {  // for the sweeps left over at the end of a run
      kernels.fused.push_back(fused_kernel<P, FusedShape<4, width, 1, 4, period, 2>>());
    }
  }
}

template <class P>
void add_gpu_kernels(StageKernels& kernels) {
  constexpr int dimensions = P::dimensions;
  constexpr int width = lane_width(P::operands);
  kernels.plain = plain_kernel<P, PlainShape<dimensions, width, plain_length(dimensions, P::operands)>>();
  if constexpr (P::reductions > 0) {
    constexpr int threads = 256;
    kernels.exact = plain_kernel<P, PlainShape<dimensions, width, 1>, true>();
    kernels.total = {reinterpret_cast<const void*>(total_partials<threads>), {threads, 1, 1}};
  }
  add_fused_kernels<P>(kernels);
}

}  // namespace yoke::detail
