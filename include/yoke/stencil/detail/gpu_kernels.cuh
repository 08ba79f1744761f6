#pragma once

// The GPU kernels that nvcc makes of a functor.

#include <yoke/stencil/detail/device/kernel_shapes.cuh>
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

template <class P>
void add_fused_kernels(GpuKernels& kernels) {
  using Planes = typename PlaneShapes<P>::Planes;
  using Wide = typename RowShapes<P>::Wide;
  using Narrow = typename RowShapes<P>::Narrow;
  if constexpr (has_kernel<Planes>) kernels.fused_planes = plane_kernel<P, Planes>();
  if constexpr (has_kernel<Wide>) kernels.fused_rows.push_back(row_kernel<P, Wide>());
  if constexpr (has_kernel<Narrow>) kernels.fused_rows.push_back(row_kernel<P, Narrow>());
}

template <class P>
GpuKernels make_gpu_kernels() {
  GpuKernels kernels{.probe = probe_kernel<P>(typename P::Sequence{}),
                     .plain = plain_kernel<P, typename PlainShapes<P>::Plain>()};
  if constexpr (P::reductions > 0) {
    kernels.exact = plain_kernel<P, typename PlainShapes<P>::Exact, true>();
    kernels.total = {reinterpret_cast<const void*>(total_partials<total_threads>), {total_threads, 1, 1}};
  }
  if constexpr (!guards_each_cell<P>) {
    using ByCell = PlainShape<P::dimensions, 1, 1>;
    kernels.plain_by_cell = plain_kernel<P, ByCell>();
    if constexpr (P::reductions > 0) kernels.exact_by_cell = plain_kernel<P, ByCell, true>();
  }
  for (int position = 0; position < max_operands; ++position)
    kernels.fused_wiring[position] = UsualWires<P>::next_of(position);
  add_fused_kernels<Wired<P, UsualWires<P>>>(kernels);
  return kernels;
}

}  // namespace yoke::detail
