#pragma once

// The names that differ between CUDA and HIP by more than their prefix. api.hpp has the rest.

#include <string_view>

#include <cuda_runtime_api.h>

#define YOKE_GPU_NAME(name) cuda##name
#define YOKE_GPU_PREFIX "cuda"

namespace yoke::gpu::api {

inline constexpr std::string_view runtime_name = "CUDA";

using Attribute = cudaDeviceAttr;
using Properties = cudaDeviceProp;

inline constexpr Attribute has_pools = cudaDevAttrMemoryPoolsSupported;
inline constexpr Attribute has_concurrent_managed_access = cudaDevAttrConcurrentManagedAccess;
inline constexpr Attribute memory_kilohertz = cudaDevAttrMemoryClockRate;
inline constexpr Attribute memory_bus_bits = cudaDevAttrGlobalMemoryBusWidth;
inline constexpr Attribute cache_bytes = cudaDevAttrL2CacheSize;

inline constexpr cudaError_t out_of_memory = cudaErrorMemoryAllocation;
inline constexpr unsigned long long graph_flags = cudaGraphInstantiateFlagUseNodePriority;
inline constexpr bool shares_pools = true;

inline cudaError_t allocate_pinned(void** data, std::size_t bytes) {
  return cudaHostAlloc(data, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
}
inline cudaError_t release_pinned(void* data) { return cudaFreeHost(data); }

}  // namespace yoke::gpu::api
