// Allocations, pools and copies.

#include <cstdlib>
#include <cstring>
#include <limits>
#include <utility>

#include "unit/fake_cuda/fake.hpp"

namespace fake {
namespace {

cudaError_t allocate(void** data, const Allocation& allocation) {
  const std::size_t charge = allocation.type == cudaMemoryTypeDevice ? allocation.bytes : 0;
  if (charge > memory_bytes - state().used_bytes[allocation.device] ||
      posix_memalign(data, 256, allocation.bytes) != 0) {
    return cudaErrorMemoryAllocation;
  }
  state().used_bytes[allocation.device] += charge;
  state().allocations[static_cast<std::byte*>(*data)] = allocation;
  return cudaSuccess;
}

cudaError_t release(void* data, bool on_host) {
  const auto found = state().allocations.find(static_cast<std::byte*>(data));
  if (found == state().allocations.end() || (found->second.type == cudaMemoryTypeHost) != on_host) {
    return cudaErrorInvalidValue;
  }
  const Allocation& allocation = found->second;
  if (allocation.pool != nullptr) {
    state().unreturned_bytes[allocation.device] += allocation.bytes;
  } else if (allocation.type == cudaMemoryTypeDevice) {
    state().used_bytes[allocation.device] -= allocation.bytes;
  }
  state().allocations.erase(found);
  std::free(data);
  return cudaSuccess;
}

cudaError_t copy(const cudaPitchedPtr& to, const cudaPitchedPtr& from, const cudaExtent& extent, cudaStream_t stream) {
  for (const cudaPitchedPtr& side : {to, from}) {
    if (side.pitch < extent.width || side.pitch > std::numeric_limits<int>::max()) return cudaErrorInvalidPitchValue;
    if (side.ysize < extent.height) return cudaErrorInvalidValue;
    const Allocation* allocation = find_allocation(side.ptr);
    const std::size_t last = ((extent.depth - 1) * side.ysize + extent.height - 1) * side.pitch + extent.width - 1;
    if (allocation == nullptr) continue;
    if (find_allocation(static_cast<std::byte*>(side.ptr) + last) != allocation) return cudaErrorInvalidValue;
    if (!can_reach(device_of(stream), side.ptr)) ++state().hidden_stagings;
  }
  return submit(stream, [=] {
    for (std::size_t plane = 0; plane < extent.depth; ++plane) {
      for (std::size_t row = 0; row < extent.height; ++row) {
        std::memcpy(static_cast<std::byte*>(to.ptr) + (plane * to.ysize + row) * to.pitch,
                    static_cast<std::byte*>(from.ptr) + (plane * from.ysize + row) * from.pitch, extent.width);
      }
    }
  });
}

CUresult check_managed(CUdeviceptr pointer) {
  const Allocation* allocation = find_allocation(reinterpret_cast<const void*>(pointer));
  return allocation != nullptr && allocation->type == cudaMemoryTypeManaged ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

const Allocation* find_allocation(const void* pointer) {
  const auto* byte = static_cast<const std::byte*>(pointer);
  auto found = state().allocations.upper_bound(byte);
  if (found == state().allocations.begin()) return nullptr;
  --found;
  return byte < found->first + found->second.bytes ? &found->second : nullptr;
}

bool can_reach(int device, const void* pointer) {
  const Allocation* allocation = find_allocation(pointer);
  if (allocation == nullptr) return false;
  if (allocation->type != cudaMemoryTypeDevice || allocation->device == device) return true;
  if (allocation->pool == nullptr) return state().enabled_access.contains({device, allocation->device});
  return is_alive(allocation->pool) && allocation->pool->peers.contains(device);
}

void return_freed_memory() {
  for (const auto& [device, bytes] : state().unreturned_bytes) state().used_bytes[device] -= bytes;
  state().unreturned_bytes.clear();
}

// NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature
CUresult get_pointer_attributes(unsigned count, CUpointer_attribute* names, void** values, CUdeviceptr pointer) {
  return driver_call(__func__, [&] {
    const Allocation* allocation = find_allocation(reinterpret_cast<const void*>(pointer));
    const int type = allocation == nullptr                    ? 0
                     : allocation->type == cudaMemoryTypeHost ? CU_MEMORYTYPE_HOST
                                                              : CU_MEMORYTYPE_DEVICE;
    const int ordinal = allocation == nullptr ? cudaInvalidDeviceId : allocation->device;
    for (unsigned index = 0; index < count; ++index) {
      *static_cast<int*>(values[index]) = names[index] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? type : ordinal;
    }
    return CUDA_SUCCESS;
  });
}

CUresult advise(CUdeviceptr pointer, std::size_t /*bytes*/, CUmem_advise /*advice*/, CUmemLocation /*location*/) {
  return driver_call(__func__, [&] { return check_managed(pointer); });
}

CUresult prefetch(CUdeviceptr pointer, std::size_t /*bytes*/, CUmemLocation /*location*/, unsigned /*flags*/,
                  CUstream stream) {
  return driver_call(__func__, [&] { return is_alive(stream) ? check_managed(pointer) : CUDA_ERROR_INVALID_HANDLE; });
}

}  // namespace fake

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  return runtime_call(__func__, Needs::context,
                      [&] { return allocate(data, {bytes, current(), cudaMemoryTypeDevice}); });
}

cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned flags) {
  return runtime_call(__func__, Needs::context, [&] {
    if ((flags & cudaHostAllocPortable) == 0) state().misuses.emplace_back("pinned memory for one device only");
    return allocate(data, {bytes, current(), cudaMemoryTypeHost});
  });
}

cudaError_t cudaMallocManaged(void** data, std::size_t bytes, unsigned /*flags*/) {
  return runtime_call(__func__, Needs::context,
                      [&] { return allocate(data, {bytes, current(), cudaMemoryTypeManaged}); });
}

cudaError_t cudaMallocFromPoolAsync(void** data, std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(pool) || !is_alive(stream)) return cudaErrorInvalidValue;
    return allocate(data, {bytes, pool->device, cudaMemoryTypeDevice, pool});
  });
}

cudaError_t cudaFree(void* data) {
  return final_call(__func__, [&] { return release(data, /*on_host=*/false); });
}

cudaError_t cudaFreeHost(void* data) {
  return final_call(__func__, [&] { return release(data, /*on_host=*/true); });
}

cudaError_t cudaFreeAsync(void* data, cudaStream_t stream) {
  return final_call(__func__,
                    [&] { return is_alive(stream) ? release(data, /*on_host=*/false) : cudaErrorInvalidValue; });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return runtime_call(__func__, Needs::context, [&] {
    *total = memory_bytes;
    *free = memory_bytes - state().used_bytes[current()];
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!state().setup.has_pools) return cudaErrorNotSupported;
    if (properties->allocType != cudaMemAllocationTypePinned ||
        properties->location.type != cudaMemLocationTypeDevice) {
      return cudaErrorInvalidValue;
    }
    return create(pool, "pool", {properties->location.id, std::exchange(state().recycled_peers, {})});
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return final_call(__func__, [&] {
    if (is_alive(pool)) state().recycled_peers = pool->peers;
    return destroy(pool);
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, std::size_t /*keep*/) {
  return runtime_call(__func__, Needs::context, [&] { return is_alive(pool) ? cudaSuccess : cudaErrorInvalidValue; });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* access, std::size_t count) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(pool) || count != 1) return cudaErrorInvalidValue;
    const Pair pair{access->location.id, pool->device};
    if (access->flags == cudaMemAccessFlagsProtNone) {
      pool->peers.erase(pair.first);
      return pair.first == pair.second ? cudaErrorInvalidDevice : cudaSuccess;  // a pool's own device always has access
    }
    if (state().setup.without_access.contains(pair)) return cudaErrorInvalidDevice;
    if (state().setup.refusing_access.contains(pair)) return cudaErrorTooManyPeers;
    pool->peers.insert(pair.first);
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return runtime_call(__func__, Needs::context, [&] {
    const Allocation* allocation = find_allocation(pointer);
    *attributes = {.type = allocation != nullptr ? allocation->type : cudaMemoryTypeUnregistered,
                   .device = allocation != nullptr ? allocation->device : cudaInvalidDeviceId,
                   .devicePointer = can_reach(current(), pointer) ? const_cast<void*>(pointer) : nullptr};
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return runtime_call(__func__, Needs::context, [&] {
    return copy({to, bytes, bytes, 1}, {const_cast<void*>(from), bytes, bytes, 1}, {bytes, 1, 1}, stream);
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t width, std::size_t height, cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  return runtime_call(__func__, Needs::context, [&] {
    return copy({to, to_pitch, width, height}, {const_cast<void*>(from), from_pitch, width, height}, {width, height, 1},
                stream);
  });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* box, cudaStream_t stream) {
  return runtime_call(__func__, Needs::context, [&] { return copy(box->dstPtr, box->srcPtr, box->extent, stream); });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!can_reach(device_of(stream), to)) return cudaErrorInvalidValue;
    return submit(stream, [=] { std::memset(to, value, bytes); });
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
