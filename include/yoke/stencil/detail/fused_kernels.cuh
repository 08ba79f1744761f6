#pragma once

// The fused kernels that nvcc precompiles from a functor, for a step that has no other stage. They give a block's
// 32-thread warps different work between the same barriers, which the two halves of a 64-lane wavefront cannot do. So
// the hip back end compiles all its fused kernels at run time instead.

#include <yoke/stencil/detail/device/fused_shapes.cuh>
#include <yoke/stencil/detail/kernels.hpp>

namespace yoke::detail {

template <class P, class Shape>
RowKernel row_kernel() {
  return {.function = reinterpret_cast<const void*>(fused_rows<P, Shape>),
          .depth = Shape::depth,
          .unroll = Shape::unroll,
          .warps = Shape::threads / warp_lanes,
          .width = Shape::width,
          .record_bytes = RowRecord<P, Shape>::bytes,
          .widened_bytes = sizeof(WidenedSums<P, Shape>)};
}

template <class P, class Shape>
PlaneKernel plane_kernel() {
  return {.kernel = {reinterpret_cast<const void*>(fused_planes<P, Shape>),
                     {Shape::threads, 1, 1},
                     sizeof(typename Patch<P, Shape>::Shared)},
          .depth = Shape::depth,
          .unroll = Shape::unroll,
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

template <class Unwired>
void add_fused_kernels(GpuKernels& kernels) {
  for (int position = 0; position < max_operands; ++position)
    kernels.fused_wiring[position] = UsualWires<Unwired>::next_of(position);
  using P = Wired<Unwired, UsualWires<Unwired>>;
  using Planes = typename PlaneShapes<P>::Planes;
  using Wide = typename RowShapes<P>::Wide;
  using Narrow = typename RowShapes<P>::Narrow;
  if constexpr (has_kernel<Planes>) kernels.fused_planes = plane_kernel<P, Planes>();
  if constexpr (has_kernel<Wide>) kernels.fused_rows.push_back(row_kernel<P, Wide>());
  if constexpr (has_kernel<Narrow>) kernels.fused_rows.push_back(row_kernel<P, Narrow>());
}

}  // namespace yoke::detail
