#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "runtime/backend.hpp"
#include "transports/vmm/driver.hpp"

namespace yoke::detail {
namespace {

/// The version of the driver API to ask for. No call's signature has changed between the version in its member's type
/// and this one.
constexpr unsigned driver_version = 12010;

template <class Function>
void look_up(Function& function, const char* name) {
  void* address = nullptr;
  if (cudaGetDriverEntryPointByVersion(name, &address, driver_version, cudaEnableDefault, nullptr) != cudaSuccess) {
    cudaGetLastError();  // clears the error, which the program's next check of a launch would find
  }
  if (address == nullptr) throw Unavailable(fmt::format("the NVIDIA driver lacks {}; update it", name));
  function = reinterpret_cast<Function>(address);
}

CUmemLocation location_of(const Device& device) {
  return {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = VmmDriver::get().native(device)};
}

CUmemAllocationProp properties_of(const Device& device, CUmemAllocationHandleType type) {
  return {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .requestedHandleTypes = type, .location = location_of(device)};
}

void clean_up(const Device& device, const char* call, const auto& action) {
  report_failure_of([&] {
    const ScopedDevice current(device);
    VmmDriver::get().check(action(VmmDriver::get()), device, call);
  });
}

}  // namespace

VmmDriver::VmmDriver() {
  look_up(error_string, "cuGetErrorString");
  look_up(current_device, "cuCtxGetDevice");
  look_up(get_attribute, "cuDeviceGetAttribute");
  look_up(granularity, "cuMemGetAllocationGranularity");
  look_up(create, "cuMemCreate");
  look_up(release, "cuMemRelease");
  look_up(export_handle, "cuMemExportToShareableHandle");
  look_up(import_handle, "cuMemImportFromShareableHandle");
  look_up(reserve, "cuMemAddressReserve");
  look_up(unreserve, "cuMemAddressFree");
  look_up(map, "cuMemMap");
  look_up(unmap, "cuMemUnmap");
  look_up(set_access, "cuMemSetAccess");
  look_up(multicast_granularity, "cuMulticastGetGranularity");
  look_up(multicast_create, "cuMulticastCreate");
  look_up(multicast_add_device, "cuMulticastAddDevice");
  look_up(multicast_bind, "cuMulticastBindMem");
}

const VmmDriver& VmmDriver::get() {
  static const VmmDriver driver;
  return driver;
}

void VmmDriver::check(CUresult result, const Device& device, std::string_view call) const {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  if (error_string(result, &text) != CUDA_SUCCESS) text = "unknown error";
  throw DeviceError(fmt::format("{}: {} failed: {}", device.label(), call, text));
}

CUdevice VmmDriver::native(const Device& device) const {
  const ScopedDevice current(device);
  CUdevice ordinal = 0;
  check(current_device(&ordinal), device, "cuCtxGetDevice");
  return ordinal;
}

bool VmmDriver::has(const Device& device, CUdevice_attribute attribute) const {
  int value = 0;
  check(get_attribute(&value, attribute, native(device)), device, "cuDeviceGetAttribute");
  return value != 0;
}

VmmHandle adopt_handle(const Device& device, CUmemGenericAllocationHandle handle) {
  return {new CUmemGenericAllocationHandle(handle), [device](const CUmemGenericAllocationHandle* owned) {
            clean_up(device, "cuMemRelease", [&](const VmmDriver& driver) { return driver.release(*owned); });
            delete owned;
          }};
}

std::size_t mappable_bytes(const Device& device, std::size_t bytes, CUmemAllocationHandleType type) {
  const VmmDriver& driver = VmmDriver::get();
  const ScopedDevice current(device);
  const CUmemAllocationProp properties = properties_of(device, type);
  std::size_t unit = 0;
  driver.check(driver.granularity(&unit, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED), device,
               "cuMemGetAllocationGranularity");
  return round_up(bytes, unit);
}

VmmHandle create_memory(const Device& device, std::size_t bytes, CUmemAllocationHandleType type) {
  const VmmDriver& driver = VmmDriver::get();
  const ScopedDevice current(device);
  const CUmemAllocationProp properties = properties_of(device, type);
  CUmemGenericAllocationHandle handle = 0;
  const CUresult result =
      bytes > device.info().memory_bytes ? CUDA_ERROR_OUT_OF_MEMORY : driver.create(&handle, bytes, &properties, 0);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(device.label(), bytes, device.free_bytes());
  driver.check(result, device, "cuMemCreate");
  return adopt_handle(device, handle);
}

VmmMapping map_memory(const Device& device, const VmmHandle& handle, std::size_t bytes, std::size_t alignment) {
  const VmmDriver& driver = VmmDriver::get();
  const ScopedDevice current(device);
  CUdeviceptr address = 0;
  driver.check(driver.reserve(&address, bytes, alignment, 0, 0), device, "cuMemAddressReserve");
  const VmmMapping range(reinterpret_cast<std::byte*>(address), [=](std::byte*) {
    clean_up(device, "cuMemAddressFree", [&](const VmmDriver& calls) { return calls.unreserve(address, bytes); });
  });
  driver.check(driver.map(address, bytes, 0, *handle, 0), device, "cuMemMap");
  VmmMapping mapping(range.get(), [device, address, bytes, range, handle](std::byte*) {
    clean_up(device, "cuMemUnmap", [&](const VmmDriver& calls) { return calls.unmap(address, bytes); });
  });
  const CUmemAccessDesc access{location_of(device), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  driver.check(driver.set_access(address, bytes, &access, 1), device, "cuMemSetAccess");
  return mapping;
}

}  // namespace yoke::detail
