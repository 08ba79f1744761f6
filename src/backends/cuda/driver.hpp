#pragma once

#include <string_view>

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

namespace yoke::cuda {

/// The driver's calls, looked up at run time so that a program starts on a machine without the driver.
struct Driver {
  /// Throws Unavailable if the driver is too old to have them all.
  Driver();

  /// Both throw DeviceError on failure, and leave no error behind for the caller's own `cudaGetLastError`.
  static void check(cudaError_t result, std::string_view device, std::string_view call) {
    if (result != cudaSuccess) fail(result, device, call);
  }
  void check(CUresult result, std::string_view device, std::string_view call) const {
    if (result != CUDA_SUCCESS) fail(result, device, call);
  }

  PFN_cuGetErrorString_v6000 error_string;
  PFN_cuDeviceGet_v2000 get_device;
  PFN_cuDevicePrimaryCtxRetain_v7000 retain_primary_context;
  PFN_cuDevicePrimaryCtxRelease_v11000 release_primary_context;
  PFN_cuCtxGetCurrent_v4000 get_current_context;
  PFN_cuCtxPushCurrent_v4000 push_context;
  PFN_cuCtxPopCurrent_v4000 pop_context;
  PFN_cuPointerGetAttributes_v7000 get_pointer_attributes;
  // The runtime's forms of these two differ between CUDA 12 and 13.
  PFN_cuMemAdvise_v12020 advise;
  PFN_cuMemPrefetchAsync_v12020 prefetch;
  PFN_cuDeviceGetDevResource_v12040 get_resource;
  PFN_cuDevSmResourceSplitByCount_v12040 split_resource;
  PFN_cuDevResourceGenerateDesc_v12040 describe_resources;
  PFN_cuGreenCtxCreate_v12040 create_green_context;
  PFN_cuGreenCtxDestroy_v12040 destroy_green_context;
  PFN_cuGreenCtxStreamCreate_v12050 create_green_stream;

 private:
  [[noreturn]] static void fail(cudaError_t result, std::string_view device, std::string_view call);
  [[noreturn]] void fail(CUresult result, std::string_view device, std::string_view call) const;
};

}  // namespace yoke::cuda
