#include <future>

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "interop/cuda.hpp"

namespace yoke::python {
namespace {

void check(cudaError_t result, const Device& device, const char* doing) {
  if (result != cudaSuccess)
    throw DeviceError(fmt::format("{}: {}: {}", device.label(), doing, cudaGetErrorString(result)));
}

}  // namespace

int cuda_ordinal(const Device& device) {
  int ordinal = 0;
  check(cudaDeviceGetByPCIBusId(&ordinal, device.info().pci_address.c_str()), device, "finding its ordinal");
  return ordinal;
}

void await_other_libraries(const Device& device) {
  if (device.info().libraries != GpuLibraries::cuda) return;
  // On a thread of its own, so that the caller's current device stays as it is.
  std::async(std::launch::async, [&] {
    check(cudaSetDevice(cuda_ordinal(device)), device, "selecting it");
    check(cudaDeviceSynchronize(), device, "waiting for other libraries' work");
  }).get();
}

}  // namespace yoke::python
