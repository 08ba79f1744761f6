// Allocations, pools and copies.

#include <cstdlib>
#include <cstring>
#include <limits>
#include <utility>

#include "unit/fake_driver/fake.hpp"

namespace fake {
namespace {

Status copy(const GPU(PitchedPtr) & to, const GPU(PitchedPtr) & from, const GPU(Extent) & extent,
            GPU(Stream_t) stream) {
  for (const GPU(PitchedPtr) & side : {to, from}) {
    if (side.pitch < extent.width || side.pitch > std::numeric_limits<int>::max()) return GPU(ErrorInvalidPitchValue);
    if (side.ysize < extent.height) return GPU(ErrorInvalidValue);
    const Allocation* allocation = find_allocation(side.ptr);
    const std::size_t last = ((extent.depth - 1) * side.ysize + extent.height - 1) * side.pitch + extent.width - 1;
    if (allocation == nullptr) continue;
    if (find_allocation(static_cast<std::byte*>(side.ptr) + last) != allocation) return GPU(ErrorInvalidValue);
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

}  // namespace

Status allocate(void** data, const Allocation& allocation) {
  const std::size_t charge = allocation.type == GPU(MemoryTypeDevice) ? allocation.bytes : 0;
  if (charge > memory_bytes - state().used_bytes[allocation.device] ||
      posix_memalign(data, 256, allocation.bytes) != 0) {
    return GPU(ErrorMemoryAllocation);
  }
  state().used_bytes[allocation.device] += charge;
  state().allocations[static_cast<std::byte*>(*data)] = allocation;
  return GPU(Success);
}

Status release(void* data, bool on_host) {
  const auto found = state().allocations.find(static_cast<std::byte*>(data));
  if (found == state().allocations.end() || (found->second.type == GPU(MemoryTypeHost)) != on_host) {
    return GPU(ErrorInvalidValue);
  }
  const Allocation& allocation = found->second;
  if (allocation.pool != nullptr) {
    state().unreturned_bytes[allocation.device] += allocation.bytes;
  } else if (allocation.type == GPU(MemoryTypeDevice)) {
    state().used_bytes[allocation.device] -= allocation.bytes;
  }
  state().allocations.erase(found);
  std::free(data);
  return GPU(Success);
}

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
  if (allocation->type != GPU(MemoryTypeDevice) || allocation->device == device) return true;
  if (allocation->pool == nullptr) return state().enabled_access.contains({device, allocation->device});
  return is_alive(allocation->pool) && allocation->pool->peers.contains(device);
}

void return_freed_memory() {
  for (const auto& [device, bytes] : state().unreturned_bytes) state().used_bytes[device] -= bytes;
  state().unreturned_bytes.clear();
}

}  // namespace fake

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
Status GPU(Malloc)(void** data, std::size_t bytes) {
  return runtime_call(__func__, Needs::context,
                      [&] { return allocate(data, {bytes, current(), GPU(MemoryTypeDevice)}); });
}

Status GPU(MallocManaged)(void** data, std::size_t bytes, unsigned /*flags*/) {
  return runtime_call(__func__, Needs::context,
                      [&] { return allocate(data, {bytes, current(), GPU(MemoryTypeManaged)}); });
}

Status GPU(MallocFromPoolAsync)(void** data, std::size_t bytes, GPU(MemPool_t) pool, GPU(Stream_t) stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(pool) || !is_alive(stream)) return GPU(ErrorInvalidValue);
    return allocate(data, {bytes, pool->device, GPU(MemoryTypeDevice), pool});
  });
}

Status GPU(Free)(void* data) {
  return final_call(__func__, [&] { return release(data, /*on_host=*/false); });
}

Status GPU(FreeAsync)(void* data, GPU(Stream_t) stream) {
  return final_call(__func__,
                    [&] { return is_alive(stream) ? release(data, /*on_host=*/false) : GPU(ErrorInvalidValue); });
}

Status GPU(MemGetInfo)(std::size_t* free, std::size_t* total) {
  return runtime_call(__func__, Needs::context, [&] {
    *total = memory_bytes;
    *free = memory_bytes - state().used_bytes[current()];
    return GPU(Success);
  });
}

Status GPU(MemPoolCreate)(GPU(MemPool_t) * pool, const GPU(MemPoolProps) * properties) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!state().setup.has_pools) return GPU(ErrorNotSupported);
    if (properties->allocType != GPU(MemAllocationTypePinned) ||
        properties->location.type != GPU(MemLocationTypeDevice)) {
      return GPU(ErrorInvalidValue);
    }
    return create(pool, "pool", {properties->location.id, std::exchange(state().recycled_peers, {})});
  });
}

Status GPU(MemPoolDestroy)(GPU(MemPool_t) pool) {
  return final_call(__func__, [&] {
    if (is_alive(pool) && !is_hip) state().recycled_peers = pool->peers;
    return destroy(pool);
  });
}

Status GPU(MemPoolTrimTo)(GPU(MemPool_t) pool, std::size_t /*keep*/) {
  return runtime_call(__func__, Needs::context, [&] { return is_alive(pool) ? GPU(Success) : GPU(ErrorInvalidValue); });
}

Status GPU(MemPoolSetAccess)(GPU(MemPool_t) pool, const GPU(MemAccessDesc) * access, std::size_t count) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(pool) || count != 1) return GPU(ErrorInvalidValue);
    const Pair pair{access->location.id, pool->device};
    if (access->flags == GPU(MemAccessFlagsProtNone)) {
      if (is_hip) return GPU(ErrorInvalidDevice);
      pool->peers.erase(pair.first);
      return pair.first == pair.second ? GPU(ErrorInvalidDevice)
                                       : GPU(Success);  // a pool's own device always has access
    }
    if (state().setup.without_access.contains(pair)) return GPU(ErrorInvalidDevice);
    if (state().setup.refusing_access.contains(pair)) return GPU(ErrorPeerAccessUnsupported);
    if (is_hip) pool->peers.clear();
    pool->peers.insert(pair.first);
    return GPU(Success);
  });
}

Status GPU(MemcpyAsync)(void* to, const void* from, std::size_t bytes, GPU(MemcpyKind) /*kind*/, GPU(Stream_t) stream) {
  return runtime_call(__func__, Needs::context, [&] {
    return copy({to, bytes, bytes, 1}, {const_cast<void*>(from), bytes, bytes, 1}, {bytes, 1, 1}, stream);
  });
}

Status GPU(Memcpy2DAsync)(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                          std::size_t height, GPU(MemcpyKind) /*kind*/, GPU(Stream_t) stream) {
  return runtime_call(__func__, Needs::context, [&] {
    return copy({to, to_pitch, width, height}, {const_cast<void*>(from), from_pitch, width, height}, {width, height, 1},
                stream);
  });
}

Status GPU(Memcpy3DAsync)(const GPU(Memcpy3DParms) * box, GPU(Stream_t) stream) {
  return runtime_call(__func__, Needs::context, [&] { return copy(box->dstPtr, box->srcPtr, box->extent, stream); });
}

Status GPU(MemsetAsync)(void* to, int value, std::size_t bytes, GPU(Stream_t) stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!can_reach(device_of(stream), to)) return GPU(ErrorInvalidValue);
    return submit(stream, [=] { std::memset(to, value, bytes); });
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
