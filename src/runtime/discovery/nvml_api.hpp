#pragma once

#include <array>

// The part of NVML's binary interface that yoke uses. The CUDA toolkit does not always come with nvml.h.
namespace yoke::detail::nvml {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status invalid_argument = 2;
inline constexpr Status not_supported = 3;

/// What is at the far end of a lane.
using RemoteType = int;
inline constexpr RemoteType remote_gpu = 0;
inline constexpr RemoteType remote_switch = 2;
inline constexpr RemoteType remote_unknown = 0xFF;

struct Gpu;

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> bus_id;
};
static_assert(sizeof(PciInfo) == 68);

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
Status nvmlInit_v2();
Status nvmlShutdown();
const char* nvmlErrorString(Status status);
Status nvmlDeviceGetHandleByPciBusId_v2(const char* address, Gpu** gpu);
Status nvmlDeviceGetPciInfo_v3(Gpu* gpu, PciInfo* pci);
Status nvmlDeviceGetNvLinkState(Gpu* gpu, unsigned lane, int* active);
Status nvmlDeviceGetNvLinkRemoteDeviceType(Gpu* gpu, unsigned lane, RemoteType* type);
Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Gpu* gpu, unsigned lane, PciInfo* pci);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace yoke::detail::nvml
