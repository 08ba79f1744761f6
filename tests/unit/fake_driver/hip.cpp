// The calls that only HIP has, or that CUDA answers otherwise.

#include <cstring>
#include <map>

#include <fmt/core.h>

#include "unit/fake_driver/fake.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct ihipModuleSymbol_t {
  const void* kernel;
};
/// Its code is the bytes of a pointer to a fake::Kernel.
struct ihipModule_t {
  ihipModuleSymbol_t function;
};
// NOLINTEND(readability-identifier-naming)

using namespace fake;

namespace {

Status on_managed_memory(const char* name, const void* pointer, int device) {
  return runtime_call(name, Needs::context, [&] {
    const Allocation* allocation = find_allocation(pointer);
    const bool is_managed = allocation != nullptr && allocation->type == hipMemoryTypeManaged;
    return is_managed && is_device(device) ? hipSuccess : hipErrorInvalidValue;
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
hipError_t hipRuntimeGetVersion(int* version) {
  *version = HIP_VERSION;
  return hipSuccess;
}

hipError_t hipGetDevice(int* device) {
  *device = current();
  return runtime_call(__func__, Needs::nothing, [] { return hipSuccess; });
}

/// Going back to the caller's device works even when it reports a failure, since nothing could be done about it.
hipError_t hipSetDevice(int device) {
  thread_local std::vector<int> callers;
  const std::scoped_lock lock(mutex());
  const Status result =
      runtime_call(__func__, Needs::nothing, [&] { return is_device(device) ? hipSuccess : hipErrorInvalidDevice; });
  if (!callers.empty() && callers.back() == device) {
    callers.pop_back();
  } else if (result != hipSuccess || device == current()) {
    return result;
  } else {
    callers.push_back(current());
  }
  set_current(device);
  return result;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return runtime_call(__func__, Needs::nothing, [&] {
    *properties = {};
    std::strcpy(properties->name, "Fake");
    std::strcpy(properties->gcnArchName, "gfx90a:sramecc+:xnack-");
    properties->totalGlobalMem = memory_bytes;
    properties->multiProcessorCount = multiprocessors;
    properties->sharedMemPerBlock = state().setup.shared_bytes;
    properties->warpSize = 64;
    return is_device(device) ? hipSuccess : hipErrorInvalidDevice;
  });
}

hipError_t hipDeviceGetPCIBusId(char* address, int size, int device) {
  return runtime_call(__func__, Needs::nothing, [&] {
    const int physical = state().setup.visible.at(device);
    const auto [bus, function] = state().setup.are_slices ? std::pair(0, physical) : std::pair(physical, 0);
    *fmt::format_to_n(address, size - 1, "0000:{:02X}:00.{}", 0xa0 + bus, function).out = '\0';
    return hipSuccess;
  });
}

hipError_t hipDeviceGetUuid(hipUUID* uuid, hipDevice_t device) {
  return runtime_call(__func__, Needs::nothing, [&] {
    *uuid = {"XX"};
    if (state().setup.has_serial_numbers)
      fmt::format_to(uuid->bytes, "{:02x}000000000000fe",
                     state().setup.are_slices ? 0 : state().setup.visible.at(device));
    return hipSuccess;
  });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  return runtime_call(__func__, Needs::nothing, [&] {
    const std::map<hipDeviceAttribute_t, int> known{
        {hipDeviceAttributeConcurrentManagedAccess, 1},
        {hipDeviceAttributeMemoryPoolsSupported, state().setup.has_pools ? 1 : 0},
        {hipDeviceAttributeMultiprocessorCount, multiprocessors},
        {hipDeviceAttributeMemoryClockRate, 1'600'000},
        {hipDeviceAttributeMemoryBusWidth, 4096},
        {hipDeviceAttributeL2CacheSize, 8 << 20}};
    if (!is_device(device) || !known.contains(attribute)) return hipErrorInvalidValue;
    *value = known.at(attribute);
    return hipSuccess;
  });
}

hipError_t hipHostMalloc(void** data, std::size_t bytes, unsigned flags) {
  return runtime_call(__func__, Needs::context, [&] {
    if ((flags & hipHostMallocCoherent) == 0) state().misuses.emplace_back("pinned memory that may not be coherent");
    return allocate(data, {bytes, current(), hipMemoryTypeHost});
  });
}

hipError_t hipHostFree(void* data) {
  return final_call(__func__, [&] { return release(data, /*on_host=*/true); });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return runtime_call(__func__, Needs::nothing, [&] {
    const Allocation* allocation = find_allocation(pointer);
    *attributes = {};
#if HIP_VERSION_MAJOR >= 6
    attributes->type = hipMemoryTypeUnregistered;
    if (allocation == nullptr) return hipSuccess;
#endif
    if (allocation == nullptr) return hipErrorInvalidValue;
    attributes->isManaged = allocation->type == hipMemoryTypeManaged ? 1 : 0;
    attributes->type = attributes->isManaged != 0 && HIP_VERSION_MAJOR < 6 ? hipMemoryTypeHost : allocation->type;
    attributes->device = allocation->device;
    attributes->devicePointer = const_cast<void*>(pointer);
    return hipSuccess;
  });
}

hipError_t hipMemAdvise(const void* pointer, std::size_t /*bytes*/, hipMemoryAdvise /*advice*/, int device) {
  return on_managed_memory(__func__, pointer, device);
}

hipError_t hipMemPrefetchAsync(const void* pointer, std::size_t /*bytes*/, int device, hipStream_t stream) {
  return on_managed_memory(__func__, is_alive(stream) ? pointer : nullptr, device);
}

hipError_t hipExtStreamCreateWithCUMask(hipStream_t* stream, std::uint32_t words, const std::uint32_t* mask) {
  return runtime_call(__func__, Needs::context, [&] {
    return create(stream, "stream", {.device = current(), .compute_units = {mask, mask + words}});
  });
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* code) {
  const void* kernel = nullptr;
  std::memcpy(static_cast<void*>(&kernel), code, sizeof kernel);
  return runtime_call(__func__, Needs::context, [&] { return create(module, "module", {{kernel}}); });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return final_call(__func__, [&] { return destroy(module); });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* /*name*/) {
  *function = &module->function;
  return runtime_call(__func__, Needs::context, [&] { return is_alive(module) ? hipSuccess : hipErrorInvalidValue; });
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute, hipFunction_t function) {
  *value = kernel_at(function->kernel).static_shared_bytes;
  return attribute == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t function, int threads,
                                                              std::size_t shared_bytes) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function->kernel, threads, shared_bytes);
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                                 unsigned y, unsigned z, unsigned shared_bytes, hipStream_t stream, void** arguments,
                                 void** /*packed_arguments*/) {
  return hipLaunchKernel(function->kernel, {grid_x, grid_y, grid_z}, {x, y, z}, arguments, shared_bytes, stream);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
