#pragma once

// The names that differ between HIP and CUDA by more than their prefix. api.hpp has the rest.

#include <string_view>

#ifdef __HIP_PLATFORM_NVIDIA__
#include "backends/gpu/hip/nvidia_runtime.hpp"
#else
#include <hip/hip_runtime_api.h>
#endif

#define YOKE_GPU_NAME(name) hip##name
#define YOKE_GPU_PREFIX "hip"

namespace yoke::gpu::api {

inline constexpr std::string_view runtime_name = "HIP";

using Attribute = hipDeviceAttribute_t;
using Properties = hipDeviceProp_t;

inline constexpr Attribute has_pools = hipDeviceAttributeMemoryPoolsSupported;
inline constexpr Attribute has_concurrent_managed_access = hipDeviceAttributeConcurrentManagedAccess;
inline constexpr Attribute memory_kilohertz = hipDeviceAttributeMemoryClockRate;
inline constexpr Attribute memory_bus_bits = hipDeviceAttributeMemoryBusWidth;
inline constexpr Attribute cache_bytes = hipDeviceAttributeL2CacheSize;

inline constexpr hipError_t out_of_memory = hipErrorOutOfMemory;
inline constexpr unsigned long long graph_flags = 0;
/// Pools are not shared on ROCm: granting one peer access can take it from the others, and revoking it is refused.
inline constexpr bool shares_pools = false;

/// The memory is coherent regardless of HIP_HOST_COHERENT, because the host polls it while kernels write it.
inline hipError_t allocate_pinned(void** data, std::size_t bytes) {
  return hipHostMalloc(data, bytes, hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent);
}
inline hipError_t release_pinned(void* data) { return hipHostFree(data); }

}  // namespace yoke::gpu::api
