#include <string>

#include "mock_nvml.hpp"

MockNvml& mock_nvml() {
  static MockNvml state;
  return state;
}

namespace yoke::detail::nvml {
namespace {

constexpr Status uninitialized = 1;
constexpr Status not_found = 6;
constexpr Status driver_not_loaded = 9;
constexpr RemoteType remote_cpu = 1;

const MockNvml::Gpu& mock(Gpu* gpu) { return *reinterpret_cast<MockNvml::Gpu*>(gpu); }

}  // namespace

Status nvmlInit_v2() {
  if (!mock_nvml().has_driver) return driver_not_loaded;
  ++mock_nvml().sessions;
  return success;
}

Status nvmlShutdown() { return mock_nvml().sessions-- > 0 ? success : uninitialized; }

const char* nvmlErrorString(Status status) { return status == driver_not_loaded ? "Driver Not Loaded" : "Not Found"; }

Status nvmlDeviceGetHandleByPciBusId_v2(const char* address, Gpu** gpu) {
  if (mock_nvml().sessions == 0) return uninitialized;
  for (MockNvml::Gpu& candidate : mock_nvml().gpus) {
    if (candidate.bus != std::stoul(address + 5, nullptr, 16)) continue;
    *gpu = reinterpret_cast<Gpu*>(&candidate);
    return success;
  }
  return not_found;
}

Status nvmlDeviceGetPciInfo_v3(Gpu* gpu, PciInfo* pci) {
  *pci = {.bus = mock(gpu).bus};
  return success;
}

Status nvmlDeviceGetNvLinkState(Gpu* gpu, unsigned lane, int* active) {
  if (mock(gpu).lanes.empty()) return not_supported;
  if (lane >= mock(gpu).lanes.size()) return invalid_argument;
  *active = mock(gpu).lanes[lane] == MockNvml::inactive ? 0 : 1;
  return success;
}

Status nvmlDeviceGetNvLinkRemoteDeviceType(Gpu* gpu, unsigned lane, RemoteType* type) {
  const int far_end = mock(gpu).lanes.at(lane);
  if (far_end == MockNvml::on_hidden_switch || far_end == MockNvml::inactive) return not_supported;
  *type = remote_gpu;
  if (far_end == MockNvml::on_switch) *type = remote_switch;
  if (far_end == MockNvml::on_cpu) *type = remote_cpu;
  return success;
}

Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Gpu* gpu, unsigned lane, PciInfo* pci) {
  const int far_end = mock(gpu).lanes.at(lane);
  if (far_end == MockNvml::inactive) return not_supported;
  *pci = {.bus = far_end >= 0 ? static_cast<unsigned>(far_end) : 0xE0};
  if (far_end == MockNvml::on_hidden_switch) *pci = {.domain = 0xFFFFFFFF, .bus = 0xFF, .device = 0xFF};
  return success;
}

}  // namespace yoke::detail::nvml
