// The calls that only CUDA has, or that HIP answers otherwise.

#include <cstring>
#include <map>
#include <string_view>
#include <utility>

#include <cuda.h>

#include "unit/fake_driver/fake.hpp"

namespace fake {
namespace {

CUresult check_managed(CUdeviceptr pointer) {
  const Allocation* allocation = find_allocation(reinterpret_cast<const void*>(pointer));
  return allocation != nullptr && allocation->type == cudaMemoryTypeManaged ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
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

// A primary context's handle is its device's ordinal plus one.
CUcontext context_of(int device) { return reinterpret_cast<CUcontext>(std::intptr_t{device} + 1); }
int device_of_context(CUcontext context) { return static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1); }

CUresult error_string(CUresult error, const char** text) {
  *text = cudaGetErrorString(static_cast<cudaError_t>(error));
  return CUDA_SUCCESS;
}

CUresult get_device(CUdevice* device, int ordinal) {
  return driver_call(__func__, [&] { return is_device(*device = ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE; });
}

CUresult retain_context(CUcontext* context, CUdevice device) {
  return driver_call(__func__, [&] {
    ++state().retains[device];
    *context = context_of(device);
    return CUDA_SUCCESS;
  });
}

CUresult release_context(CUdevice device) {
  const std::scoped_lock lock(mutex());
  --state().retains[device];
  return driver_call(__func__, [] { return CUDA_SUCCESS; });
}

CUresult get_context(CUcontext* context) {
  return driver_call(__func__, [&] {
    *context = context_of(current());
    return CUDA_SUCCESS;
  });
}

CUresult push_context(CUcontext context) {
  return driver_call(__func__, [&] {
    if (state().retains[device_of_context(context)] <= 0) return CUDA_ERROR_INVALID_CONTEXT;
    context_stack().push_back(device_of_context(context));
    return CUDA_SUCCESS;
  });
}

CUresult pop_context(CUcontext* context) {
  if (context_stack().empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *context = context_of(current());
  context_stack().pop_back();
  return driver_call(__func__, [] { return CUDA_SUCCESS; });
}

CUresult get_resource(CUdevice /*device*/, CUdevResource* resource, CUdevResourceType type) {
  return driver_call(__func__, [&] {
    resource->type = type;
    resource->sm.smCount = multiprocessors;
    return CUDA_SUCCESS;
  });
}

CUresult split_resource(CUdevResource* groups, unsigned* count, const CUdevResource* whole, CUdevResource* /*rest*/,
                        unsigned flags, unsigned least) {
  return driver_call(__func__, [&] {
    const unsigned multiple = (flags & CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING) != 0 ? 2 : 8;
    const unsigned size = (least + multiple - 1) / multiple * multiple;
    *count = std::min(*count, whole->sm.smCount / size);
    for (unsigned index = 0; index < *count; ++index) groups[index].sm.smCount = size;
    return CUDA_SUCCESS;
  });
}

CUresult describe_resources(CUdevResourceDesc* description, CUdevResource* groups, unsigned count) {
  return driver_call(__func__, [&] {
    *description = reinterpret_cast<CUdevResourceDesc>(groups);
    return count == 1 || state().setup.joins_groups ? CUDA_SUCCESS : CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
  });
}

CUresult create_green_context(CUgreenCtx* context, CUdevResourceDesc /*description*/, CUdevice device, unsigned flags) {
  return driver_call(__func__, [&] {
    if (flags != CU_GREEN_CTX_DEFAULT_STREAM) return CUDA_ERROR_INVALID_VALUE;
    return static_cast<CUresult>(create(context, "green context", {device}));
  });
}

CUresult destroy_green_context(CUgreenCtx context) {
  const std::scoped_lock lock(mutex());
  if (is_alive(context) && context->streams > 0)
    state().misuses.emplace_back("a green context went before its streams");
  const auto result = static_cast<CUresult>(destroy(context));
  return driver_call(__func__, [result] { return result; });
}

CUresult create_green_stream(CUstream* stream, CUgreenCtx context, unsigned flags, int priority) {
  return driver_call(__func__, [&] {
    if (!is_alive(context) || flags != CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
    ++context->streams;
    return static_cast<CUresult>(create(stream, "stream", {context->device, priority, context}));
  });
}

template <class Function>
std::pair<unsigned, void*> since(unsigned version, Function* function) {
  return {version, reinterpret_cast<void*>(function)};
}

}  // namespace
}  // namespace fake

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned version,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*status*/) {
  // Each with the version from which the call has this form.
  static const std::map<std::string_view, std::pair<unsigned, void*>> table{
      {"cuGetErrorString", since(6000, error_string)},
      {"cuDeviceGet", since(2000, get_device)},
      {"cuDevicePrimaryCtxRetain", since(7000, retain_context)},
      {"cuDevicePrimaryCtxRelease", since(11000, release_context)},
      {"cuCtxGetCurrent", since(4000, get_context)},
      {"cuCtxPushCurrent", since(4000, push_context)},
      {"cuCtxPopCurrent", since(4000, pop_context)},
      {"cuPointerGetAttributes", since(7000, get_pointer_attributes)},
      {"cuMemAdvise", since(12020, advise)},
      {"cuMemPrefetchAsync", since(12020, prefetch)},
      {"cuDeviceGetDevResource", since(12040, get_resource)},
      {"cuDevSmResourceSplitByCount", since(12040, split_resource)},
      {"cuDevResourceGenerateDesc", since(12040, describe_resources)},
      {"cuGreenCtxCreate", since(12040, create_green_context)},
      {"cuGreenCtxDestroy", since(12040, destroy_green_context)},
      {"cuGreenCtxStreamCreate", since(12050, create_green_stream)},
  };
  return runtime_call(__func__, Needs::nothing, [&] {
    if (version > state().setup.driver_version) return cudaErrorInvalidValue;
    const auto entry = table.find(symbol);
    *function = entry == table.end()             ? vmm_call(symbol)
                : version >= entry->second.first ? entry->second.second
                                                 : nullptr;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return runtime_call(__func__, Needs::nothing, [&] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    const int physical = state().setup.visible[device];
    *properties = {};
    std::strcpy(properties->name, "Fake");
    properties->uuid.bytes[0] = static_cast<char>(physical);
    properties->uuid.bytes[15] = static_cast<char>(0xfe);
    properties->pciBusID = 0xa0 + (state().setup.are_slices ? 0 : physical);
    properties->totalGlobalMem = memory_bytes;
    properties->multiProcessorCount = multiprocessors;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return runtime_call(__func__, Needs::nothing, [&] {
    const std::map<cudaDeviceAttr, int> known{{cudaDevAttrConcurrentManagedAccess, 1},
                                              {cudaDevAttrMaxSharedMemoryPerBlockOptin, state().setup.shared_bytes},
                                              {cudaDevAttrMemoryPoolsSupported, state().setup.has_pools ? 1 : 0}};
    if (!is_device(device) || !known.contains(attribute)) return cudaErrorInvalidValue;
    *value = known.at(attribute);
    return cudaSuccess;
  });
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* /*library*/, const void* /*code*/, cudaJitOption* /*jit_options*/,
                                void** /*jit_values*/, unsigned /*jit_count*/, cudaLibraryOption* /*options*/,
                                void** /*values*/, unsigned /*count*/) {
  return cudaErrorNotSupported;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* /*kernel*/, cudaLibrary_t /*library*/, const char* /*name*/) {
  return cudaErrorInvalidResourceHandle;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t /*library*/) { return cudaErrorInvalidResourceHandle; }

cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned flags) {
  return runtime_call(__func__, Needs::context, [&] {
    if ((flags & cudaHostAllocPortable) == 0) state().misuses.emplace_back("pinned memory for one device only");
    return allocate(data, {bytes, current(), cudaMemoryTypeHost});
  });
}

cudaError_t cudaFreeHost(void* data) {
  return final_call(__func__, [&] { return release(data, /*on_host=*/true); });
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

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return runtime_call(__func__, Needs::context, [&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
        value + kernel_at(function).static_shared_bytes > state().setup.shared_bytes)
      return cudaErrorInvalidValue;
    kernel_at(function).shared_limits[current()] = value;
    return cudaSuccess;
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
