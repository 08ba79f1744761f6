#pragma once

// The one place where a user's functor becomes kernels: for the CPU always, and for CUDA or SYCL under their compilers.

#include <memory>
#include <typeinfo>

#include <yoke/stencil/detail/bind.hpp>
#include <yoke/stencil/detail/host_kernel.hpp>
#ifdef YOKE_GPU_COMPILER
#include <yoke/stencil/detail/gpu_kernels.cuh>
#elif defined(SYCL_LANGUAGE_VERSION)
#include <yoke/stencil/detail/sycl_kernels.hpp>
#endif

namespace yoke {

/// Marks a stage's output that replaces `field` when the stage ends, so that the stage can read the field's old values
/// meanwhile. Cells outside the stage's box keep their value.
template <class T>
detail::Next<T> next(const Field<T>& field) {
  return {field};
}

namespace detail::inline YOKE_COMPILER_NAMESPACE {

template <class P>
std::shared_ptr<StageKernels> make_kernels(const typename P::Functor& functor) {
  static_assert(P::reductions <= max_reductions, "yoke: a stage feeds at most 8 reductions");
  static_assert(P::operands.parameter_offset() <= max_parameter_bytes,
                "yoke: a stage's Parameters take at most 256 bytes, of which each Finer or Coarser takes 24");
  auto kernels = std::make_shared<StageKernels>();
  kernels->functor = std::make_shared<typename P::Functor>(functor);
  kernels->functor_type = &typeid(typename P::Functor);
  kernels->operands = P::operands;
  kernels->narrow_squares = P::narrow_squares;
  kernels->host = make_host_kernels<P>();
#ifdef YOKE_GPU_COMPILER
  kernels->gpu = make_gpu_kernels<P>();
#elif defined(SYCL_LANGUAGE_VERSION)
  kernels->sycl = &sycl_sweeps<P>;
#endif
  return kernels;
}

}  // namespace detail::inline YOKE_COMPILER_NAMESPACE

inline namespace YOKE_COMPILER_NAMESPACE {

/// Calls `functor` on each cell of `box`. There is one argument for each of its parameters, in order, except for an
/// `Index<N>` and a `StepNumber`, which take none.
///
/// The functor must be pure. It may be called more than once for a cell, but never with an index outside its box. A GPU
/// also calls it on arbitrary values, and discards those results.
template <int N, class Functor, class... Arguments>
Action stage(const Box<N>& box, const Functor& functor, const Arguments&... arguments) {
  constexpr bool callable = detail::HasPlainCallOperator<Functor>;
  static_assert(callable, "yoke: a functor needs one `void operator()(...) const` that is not a template");
  static_assert(std::is_trivially_copyable_v<Functor>,
                "yoke: a functor is copied to devices, so it must be trivially copyable");
  detail::StageAction action{box};
  if constexpr (callable) {
    using Parameters = typename decltype(detail::parameters_of(&Functor::operator()))::type;
    using Signature = detail::Signature<N, Parameters, std::tuple<Arguments...>>;
    constexpr bool counted = Signature::arguments_wanted == sizeof...(Arguments);
    static_assert(counted,
                  "yoke: stage() needs one argument for each parameter of the functor but Index and StepNumber");
    constexpr bool few = std::tuple_size_v<Parameters> <= detail::max_operands;
    static_assert(few, "yoke: a functor takes at most 32 parameters");
    if constexpr (counted && few) {
      if constexpr (Signature::all_match()) {
        action.kernels = detail::make_kernels<typename decltype(Signature::template program<Functor>())::type>(functor);
        action.bindings = Signature::bindings(arguments...);
      }
    }
  }
  return {action};
}

}  // namespace YOKE_COMPILER_NAMESPACE
}  // namespace yoke
