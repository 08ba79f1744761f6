#pragma once

#include <yoke/runtime/detail/gpu_traits.hpp>

namespace yoke::test {

/// What tests without a GPU plan and compile for: one die of an MI250X, or an H100.
#ifdef __HIP_PLATFORM_AMD__
inline constexpr detail::GpuTraits target_gpu{0x90a, 110, 64 << 10, 1, 1.47e12, 8e6, 64, 4, false};
#else
inline constexpr detail::GpuTraits target_gpu{90, 132, 227 << 10, 2, 3e12, 5e7};
#endif
inline constexpr bool targets_amd = target_gpu.lanes == 64;

}  // namespace yoke::test
