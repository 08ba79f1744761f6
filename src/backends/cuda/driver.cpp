#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "backends/cuda/driver.hpp"

namespace yoke::cuda {
namespace {

/// `version` picks the form of the call, and matches the suffix of the member's type.
template <class Function>
void look_up(Function& function, const char* name, unsigned version) {
  void* address = nullptr;
  Driver::check(cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableDefault, nullptr), "cuda", name);
  if (address == nullptr) {
    throw Unavailable(fmt::format("the NVIDIA driver lacks {}; update it to one for CUDA 12.8 or later", name));
  }
  function = reinterpret_cast<Function>(address);
}

}  // namespace

Driver::Driver() {
  look_up(error_string, "cuGetErrorString", 6000);
  look_up(get_device, "cuDeviceGet", 2000);
  look_up(retain_primary_context, "cuDevicePrimaryCtxRetain", 7000);
  look_up(release_primary_context, "cuDevicePrimaryCtxRelease", 11000);
  look_up(get_current_context, "cuCtxGetCurrent", 4000);
  look_up(push_context, "cuCtxPushCurrent", 4000);
  look_up(pop_context, "cuCtxPopCurrent", 4000);
  look_up(get_pointer_attributes, "cuPointerGetAttributes", 7000);
  look_up(advise, "cuMemAdvise", 12020);
  look_up(prefetch, "cuMemPrefetchAsync", 12020);
  look_up(get_resource, "cuDeviceGetDevResource", 12040);
  look_up(split_resource, "cuDevSmResourceSplitByCount", 12040);
  look_up(describe_resources, "cuDevResourceGenerateDesc", 12040);
  look_up(create_green_context, "cuGreenCtxCreate", 12040);
  look_up(destroy_green_context, "cuGreenCtxDestroy", 12040);
  look_up(create_green_stream, "cuGreenCtxStreamCreate", 12050);
}

void Driver::fail(cudaError_t result, std::string_view device, std::string_view call) {
  cudaGetLastError();
  throw DeviceError(fmt::format("{}: {} failed: {} (CUDA error {})", device, call, cudaGetErrorString(result),
                                static_cast<int>(result)));
}

void Driver::fail(CUresult result, std::string_view device, std::string_view call) const {
  const char* text = nullptr;
  if (error_string(result, &text) != CUDA_SUCCESS) text = "unknown error";
  throw DeviceError(fmt::format("{}: {} failed: {} (CUDA error {})", device, call, text, static_cast<int>(result)));
}

}  // namespace yoke::cuda
