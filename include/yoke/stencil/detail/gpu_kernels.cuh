#pragma once

// Which GPU kernels a functor gets, and in what shapes. Few, because each takes seconds to compile.

#include <algorithm>

#include <yoke/stencil/detail/device/fused_planes.cuh>
#include <yoke/stencil/detail/device/fused_rows.cuh>
#include <yoke/stencil/detail/device/plain_kernel.cuh>
#include <yoke/stencil/detail/device/probe.cuh>
#include <yoke/stencil/detail/kernels.hpp>

/// nvcc's name for the device code of the file that it is compiling.
extern "C" const unsigned long long fatbinData[];  // NOLINT(readability-identifier-naming)

namespace yoke::detail {

template <class P, class Shape, bool Exact = false>
PlainKernel plain_kernel() {
  return {{reinterpret_cast<const void*>(plain_sweep<P, Shape, Exact>), {Shape::lanes, Shape::rows, 1}},
          {Shape::tile_z, Shape::tile_y, Shape::tile_x}};
}

template <class P, int... I>
ProbeKernel probe_kernel(std::integer_sequence<int, I...>) {
  ProbeKernel kernel{.program = &typeid(P), .functor_bytes = sizeof(typename P::Functor)};
  if constexpr (!P::operands.crosses_grids() && (is_probed<typename P::template At<I>> && ...)) {
    kernel.function = reinterpret_cast<const void*>(probe<P>);
    kernel.fat_binary = fatbinData;
    kernel.word_bytes = {P::template At<I>::role == Role::scalar
                             ? 8
                             : int{sizeof(typename ProbeWords<typename P::template Element<I>>::Word)}...};
  }
  return kernel;
}

template <class P, class Shape>
RowKernel row_kernel() {
  return {.function = reinterpret_cast<const void*>(fused_rows<P, Shape>),
          .depth = Shape::depth,
          .period = Shape::period,
          .warps = Shape::threads / warp_lanes,
          .width = Shape::width,
          .record_bytes = RowRecord<P, Shape>::bytes,
          .widened_bytes = sizeof(typename SweepChain<P, Shape>::Widened)};
}

template <class P, class Shape>
PlaneKernel plane_kernel() {
  return {.kernel = {reinterpret_cast<const void*>(fused_planes<P, Shape>),
                     {Shape::threads, 1, 1},
                     sizeof(typename Patch<P, Shape>::Shared)},
          .depth = Shape::depth,
          .period = Shape::period,
          .owned_x = Shape::owned_x,
          .owned_y = Shape::owned_y};
}

/// Which field a `next` replaces is known only when a step is made, so kernels compiled ahead of time are for the usual
/// wiring: the `next` operands replace the fields that are read, in order, neighbourhoods before centres.
template <class P>
struct UsualWires {
  YOKE_FUNCTION static constexpr int next_of(int position) {
    constexpr Operands operands = P::operands;
    int next_of[max_operands] = {};
    for (int& next : next_of) next = -1;
    for (int next = 0; next < operands.size; ++next) {
      bool found = operands[next].role != Role::next;
      for (int candidate = 0; candidate < 2 * operands.size && !found; ++candidate) {
        const int read = candidate % operands.size;
        found = operands[read].role == (candidate < operands.size ? Role::neighbours : Role::centre) &&
                next_of[read] < 0 && same_type(read, next, typename P::Sequence{});
        if (found) next_of[read] = next;
      }
    }
    return next_of[position];
  }

 private:
  template <class T, int... I>
  YOKE_FUNCTION static constexpr bool holds(int position, std::integer_sequence<int, I...>) {
    return ((I == position && std::is_same_v<T, typename P::template Element<I>>) || ...);
  }
  template <int... I>
  YOKE_FUNCTION static constexpr bool same_type(int first, int second, std::integer_sequence<int, I...> all) {
    return ((I == first && holds<typename P::template Element<I>>(second, all)) || ...);
  }
};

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

/// A block of eight warps to a multiprocessor, with all the registers that a thread can have.
template <class P>
void add_fused_planes(GpuKernels& kernels) {
  constexpr int width = lane_width(P::operands);
  constexpr int budget = 208;
  constexpr int rows = 2 * fused_cost<P>(width, 4).registers <= budget ? 4 : 2;
  constexpr int registers = fused_cost<P>(width, rows).registers;
  if constexpr (registers > 0 && 2 * registers <= budget) {
    kernels.fused_planes = plane_kernel<P, PlaneShape<std::min(budget / registers, 4), width, rows, 8>>();
  }
}

/// The deepest link whose history fits the registers of sixteen warps. If a lane of two quads fits too, that takes the
/// large grids, because it has half the shuffles and half the rim; the narrow one then has more warps, for small grids.
template <class P>
void add_fused_rows(GpuKernels& kernels) {
  constexpr FusedCost narrow = fused_cost<P>(quad_cells, 1);
  constexpr int budget = 104;
  if constexpr (narrow.registers > 0 && narrow.registers <= budget) {
    constexpr int depth = std::min(budget / narrow.registers, quad_cells / P::radius);
    // A wide lane would load coefficients in halves of sectors.
    constexpr bool wide = narrow.coefficient_bytes == 0 && depth * fused_cost<P>(2 * quad_cells, 1).registers <= budget;
    if constexpr (wide) kernels.fused_rows.push_back(row_kernel<P, RowShape<depth, 2 * quad_cells, 5, 16>>());
    kernels.fused_rows.push_back(row_kernel<P, RowShape<depth, quad_cells, 2 * P::radius + 1, wide ? 24 : 16>>());
  }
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
GpuKernels make_gpu_kernels() {
  constexpr int dimensions = P::dimensions;
  constexpr int width = lane_width(P::operands);
  constexpr int length = plain_length(dimensions, P::operands);
  GpuKernels kernels{.probe = probe_kernel<P>(typename P::Sequence{})};
  if constexpr (suits_marching(P::operands)) {
    kernels.plain = plain_kernel<P, PlainShape<3, width, 64, 16, 16, true>>();
  } else {
    kernels.plain = plain_kernel<P, PlainShape<dimensions, width, length>>();
  }
  if constexpr (P::reductions > 0) {
    constexpr int threads = 256;
    kernels.exact = plain_kernel<P, PlainShape<dimensions, width, std::min(length, 2)>, true>();
    kernels.total = {reinterpret_cast<const void*>(total_partials<threads>), {threads, 1, 1}};
  }
  if constexpr (!guards_each_cell<P>) {
    kernels.plain_by_cell = plain_kernel<P, PlainShape<dimensions, 1, 1>>();
    if constexpr (P::reductions > 0) kernels.exact_by_cell = plain_kernel<P, PlainShape<dimensions, 1, 1>, true>();
  }
  for (int position = 0; position < max_operands; ++position)
    kernels.fused_wiring[position] = UsualWires<P>::next_of(position);
  if constexpr (dimensions == 3) {
    add_fused_planes<Wired<P, UsualWires<P>>>(kernels);
  } else {
    add_fused_rows<Wired<P, UsualWires<P>>>(kernels);
  }
  return kernels;
}

}  // namespace yoke::detail
