#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "backends/gpu/cuda/driver.hpp"
#include "backends/gpu/gpu.hpp"

namespace yoke::gpu {
namespace {

/// `version` picks the form of the call, and matches the suffix of the member's type.
template <class Function>
void look_up(Function& function, const char* name, unsigned version) {
  function = reinterpret_cast<Function>(find_driver_call(name, version));
}

}  // namespace

void* find_driver_call(const char* name, unsigned version) {
  void* address = nullptr;
  const cudaError_t result = cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableDefault, nullptr);
  // cudaErrorInvalidValue means that the driver is older than `version`.
  if (result != cudaSuccess && result != cudaErrorInvalidValue) fail(result, "cuda", name);
  if (result == cudaSuccess && address != nullptr) return address;
  cudaGetLastError();
  throw Unavailable(fmt::format("the NVIDIA driver lacks {}; update it to one for CUDA {}.{} or later", name,
                                version / 1000, version % 1000 / 10));
}

Driver::Driver() {
  look_up(error_string, "cuGetErrorString", 6000);
  look_up(get_device, "cuDeviceGet", 2000);
  look_up(retain_primary_context, "cuDevicePrimaryCtxRetain", 7000);
  look_up(release_primary_context, "cuDevicePrimaryCtxRelease", 11000);
  look_up(get_current_context, "cuCtxGetCurrent", 4000);
  look_up(push_context, "cuCtxPushCurrent", 4000);
  look_up(pop_context, "cuCtxPopCurrent", 4000);
  look_up(get_pointer_attributes, "cuPointerGetAttributes", 7000);
}

void Driver::fail(CUresult result, std::string_view device, std::string_view call) const {
  const char* text = nullptr;
  if (error_string(result, &text) != CUDA_SUCCESS) text = "unknown error";
  throw DeviceError(fmt::format("{}: {} failed: {} (CUDA error {})", device, call, text, static_cast<int>(result)));
}

}  // namespace yoke::gpu
