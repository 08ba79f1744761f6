#pragma once

#include <yoke/core/function.hpp>
#include <yoke/core/rounding.hpp>

namespace yoke::detail {

/// Returns a reference to a kernel's YOKE_GRID_CONSTANT parameter in the launch's own argument buffer. `Earlier` are
/// the types of the parameters before it. Without this, AMD's compiler often copies a large parameter into each
/// thread's private memory.
template <class... Earlier, class T>
__device__ __forceinline__ const T& uncopied([[maybe_unused]] const T& parameter) {
#ifdef __HIP_DEVICE_COMPILE__
  auto offset = 0UL;
  ((offset = round_up(offset, alignof(Earlier)) + sizeof(Earlier)), ...);
  return *reinterpret_cast<const T*>((const char*)__builtin_amdgcn_kernarg_segment_ptr() +
                                     round_up(offset, alignof(T)));
#else
  return parameter;  // NOLINT(bugprone-return-const-ref-from-parameter): it is no temporary
#endif
}

}  // namespace yoke::detail
