#pragma once

// Owners for the driver's virtual memory objects.

#include <cstddef>
#include <memory>
#include <string_view>

#include <cudaTypedefs.h>

#include <yoke/runtime/device.hpp>

namespace yoke::detail {

/// The driver's calls, looked up at run time.
struct VmmDriver {
  /// Throws Unavailable if the driver is too old.
  static const VmmDriver& get();

  /// Throws DeviceError on failure.
  void check(CUresult result, const Device& device, std::string_view call) const;
  [[nodiscard]] CUdevice native(const Device& device) const;
  [[nodiscard]] bool has(const Device& device, CUdevice_attribute attribute) const;

  PFN_cuGetErrorString_v6000 error_string;
  PFN_cuCtxGetDevice_v2000 current_device;
  PFN_cuDeviceGetAttribute_v2000 get_attribute;
  PFN_cuMemGetAllocationGranularity_v10020 granularity;
  PFN_cuMemCreate_v10020 create;
  PFN_cuMemRelease_v10020 release;
  PFN_cuMemExportToShareableHandle_v10020 export_handle;
  PFN_cuMemImportFromShareableHandle_v10020 import_handle;
  PFN_cuMemAddressReserve_v10020 reserve;
  PFN_cuMemAddressFree_v10020 unreserve;
  PFN_cuMemMap_v10020 map;
  PFN_cuMemUnmap_v10020 unmap;
  PFN_cuMemSetAccess_v10020 set_access;
  PFN_cuMulticastGetGranularity_v12010 multicast_granularity;
  PFN_cuMulticastCreate_v12010 multicast_create;
  PFN_cuMulticastAddDevice_v12010 multicast_add_device;
  PFN_cuMulticastBindMem_v12010 multicast_bind;

 private:
  VmmDriver();
};

/// Physical memory or a multicast object. It lasts until every process has released and unmapped it.
using VmmHandle = std::shared_ptr<const CUmemGenericAllocationHandle>;
VmmHandle adopt_handle(const Device& device, CUmemGenericAllocationHandle handle);

/// Rounds up to a size that `create_memory` takes.
std::size_t mappable_bytes(const Device& device, std::size_t bytes, CUmemAllocationHandleType type);
/// Memory on `device` that can be shared by this type of handle. Throws OutOfMemory.
VmmHandle create_memory(const Device& device, std::size_t bytes, CUmemAllocationHandleType type);

/// An address range at which `device` can read and write the whole of `handle`. The mapping keeps the handle alive. For
/// a multicast object, pass its granularity as `alignment`, because the default may be too small.
using VmmMapping = std::shared_ptr<std::byte>;
VmmMapping map_memory(const Device& device, const VmmHandle& handle, std::size_t bytes, std::size_t alignment = 0);

}  // namespace yoke::detail
