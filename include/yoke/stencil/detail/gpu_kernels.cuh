#pragma once

// The GPU kernels that a CUDA or HIP compiler makes of a functor.

#include <yoke/stencil/detail/device/plain_shapes.cuh>
#include <yoke/stencil/detail/device/probe.cuh>
#include <yoke/stencil/detail/kernels.hpp>

// A file whose functors never make a step on their own can save the time that their fused kernels take to compile.
#if !defined(YOKE_HIP) && !defined(YOKE_STAGES_ARE_NEVER_ALONE)
#define YOKE_PRECOMPILES_FUSED_KERNELS
#include <yoke/stencil/detail/fused_kernels.cuh>
#endif

// The symbol that holds the probes of the file being compiled.
#ifdef YOKE_AMD
[[gnu::section(".yoke_probes")]] static char yoke_probes[1];  // until yoke-add-probes puts their IR there
#define YOKE_FILES_PROBES yoke_probes
#else
extern "C" const unsigned long long fatbinData[];  // NOLINT(readability-identifier-naming): nvcc's name
#define YOKE_FILES_PROBES fatbinData
#endif

namespace yoke::detail {

template <class P, class Shape, bool Exact = false>
PlainKernel plain_kernel() {
  return {{reinterpret_cast<const void*>(plain_sweep<P, Shape, Exact>), {Shape::lanes, Shape::rows, 1}},
          {Shape::tile_z, Shape::tile_y, Shape::tile_x}};
}

template <class P, int... I>
ProbeKernel probe_kernel(std::integer_sequence<int, I...>) {
  ProbeKernel kernel{.tag = &typeid(ProbeTag<P>), .functor_bytes = sizeof(typename P::Functor)};
  if constexpr (!P::operands.crosses_grids() && (is_probed<typename P::template At<I>> && ...)) {
#if !defined(YOKE_AMD) || defined(YOKE_PROBE_PASS)
    kernel.function = reinterpret_cast<const void*>(probe<P>);
#endif
    kernel.code = YOKE_FILES_PROBES;
    kernel.word_bytes = {P::template At<I>::role == Role::scalar
                             ? 8
                             : int{sizeof(typename ProbeWords<typename P::template Element<I>>::Word)}...};
  }
  return kernel;
}

template <class P>
GpuKernels make_gpu_kernels() {
  GpuKernels kernels{.probe = probe_kernel<P>(typename P::Sequence{})};
#ifndef YOKE_PROBE_PASS
  kernels.plain = plain_kernel<P, typename PlainShapes<P>::Plain>();
  if constexpr (P::reductions > 0) {
    kernels.exact = plain_kernel<P, typename PlainShapes<P>::Exact, true>();
    kernels.total = {reinterpret_cast<const void*>(total_partials<total_threads>), {total_threads, 1, 1}};
  }
  if constexpr (!guards_each_cell<P>) {
    using ByCell = PlainShape<P::dimensions, 1, 1>;
    kernels.plain_by_cell = plain_kernel<P, ByCell>();
    if constexpr (P::reductions > 0) kernels.exact_by_cell = plain_kernel<P, ByCell, true>();
  }
#endif
#ifdef YOKE_PRECOMPILES_FUSED_KERNELS
  add_fused_kernels<P>(kernels);
#endif
  return kernels;
}

}  // namespace yoke::detail
