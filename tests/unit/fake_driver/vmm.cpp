// As much of virtual memory management as sharing a handle takes. A handle is its GPU's physical number.

#include <algorithm>
#include <cstring>

#include "unit/fake_driver/fake.hpp"

namespace fake {
namespace {

CUresult current_device(CUdevice* device) {
  *device = current();
  return CUDA_SUCCESS;
}

CUresult granularity(std::size_t* bytes, const CUmemAllocationProp* /*properties*/,
                     CUmemAllocationGranularity_flags /*option*/) {
  *bytes = std::size_t{2} << 20;
  return CUDA_SUCCESS;
}

CUresult create_memory(CUmemGenericAllocationHandle* handle, std::size_t /*bytes*/,
                       const CUmemAllocationProp* properties, unsigned long long /*flags*/) {
  *handle = state().setup.visible.at(properties->location.id);
  return CUDA_SUCCESS;
}

CUresult release_handle(CUmemGenericAllocationHandle /*handle*/) { return CUDA_SUCCESS; }

CUresult export_handle(void* shareable, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type,
                       unsigned long long /*flags*/) {
  if (type != CU_MEM_HANDLE_TYPE_FABRIC) return CUDA_ERROR_NOT_SUPPORTED;
  std::memcpy(shareable, &handle, sizeof handle);
  return CUDA_SUCCESS;
}

/// It is this call that fails for a GPU which the process cannot see.
CUresult import_handle(CUmemGenericAllocationHandle* handle, void* shareable, CUmemAllocationHandleType /*type*/) {
  std::memcpy(handle, shareable, sizeof *handle);
  const bool is_visible = std::ranges::count(state().setup.visible, static_cast<int>(*handle)) > 0;
  return is_visible ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult unsupported() { return CUDA_ERROR_NOT_SUPPORTED; }

}  // namespace

void* vmm_call(std::string_view name) {
  static const std::map<std::string_view, void*> table{
      {"cuCtxGetDevice", reinterpret_cast<void*>(current_device)},
      {"cuMemGetAllocationGranularity", reinterpret_cast<void*>(granularity)},
      {"cuMemCreate", reinterpret_cast<void*>(create_memory)},
      {"cuMemRelease", reinterpret_cast<void*>(release_handle)},
      {"cuMemExportToShareableHandle", reinterpret_cast<void*>(export_handle)},
      {"cuMemImportFromShareableHandle", reinterpret_cast<void*>(import_handle)},
  };
  return table.contains(name) ? table.at(name) : reinterpret_cast<void*>(unsupported);
}

}  // namespace fake
