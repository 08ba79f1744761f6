#pragma once

#include <string_view>

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

namespace yoke::gpu {

/// Throws Unavailable if the driver is too old.
void* find_driver_call(const char* name, unsigned version);

/// A call that the oldest CUDA 12 drivers lack. It is looked up when it is used, so that those drivers work for
/// everything else.
template <class Function>
class LaterCall {
 public:
  /// `version` picks the form of the call, and matches the suffix of its type.
  LaterCall(const char* name, unsigned version) : name_(name), version_(version) {}

  /// Throws Unavailable, saying which driver has it.
  [[nodiscard]] Function get() const { return reinterpret_cast<Function>(find_driver_call(name_, version_)); }
  template <class... Arguments>
  CUresult operator()(Arguments... arguments) const {
    return get()(arguments...);
  }

 private:
  const char* name_;
  unsigned version_;
};

/// The driver's calls, looked up at run time so that a program starts on a machine without the driver.
struct Driver {
  Driver();

  /// Throws DeviceError on failure.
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
  LaterCall<PFN_cuMemAdvise_v12020> advise{"cuMemAdvise", 12020};
  LaterCall<PFN_cuMemPrefetchAsync_v12020> prefetch{"cuMemPrefetchAsync", 12020};
  LaterCall<PFN_cuDeviceGetDevResource_v12040> get_resource{"cuDeviceGetDevResource", 12040};
  LaterCall<PFN_cuDevSmResourceSplitByCount_v12040> split_resource{"cuDevSmResourceSplitByCount", 12040};
  LaterCall<PFN_cuDevResourceGenerateDesc_v12040> describe_resources{"cuDevResourceGenerateDesc", 12040};
  LaterCall<PFN_cuGreenCtxCreate_v12040> create_green_context{"cuGreenCtxCreate", 12040};
  LaterCall<PFN_cuGreenCtxDestroy_v12040> destroy_green_context{"cuGreenCtxDestroy", 12040};
  LaterCall<PFN_cuGreenCtxStreamCreate_v12050> create_green_stream{"cuGreenCtxStreamCreate", 12050};

 private:
  [[noreturn]] void fail(CUresult result, std::string_view device, std::string_view call) const;
};

}  // namespace yoke::gpu
