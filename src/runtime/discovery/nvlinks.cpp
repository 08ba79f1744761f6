#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "core/shared_library.hpp"
#include "runtime/discovery/nvml_api.hpp"
#include "runtime/discovery/wiring.hpp"

namespace yoke::detail {
namespace {

using PciSlot = std::array<unsigned, 3>;

PciSlot slot_of(const nvml::PciInfo& pci) { return {pci.domain, pci.bus, pci.device}; }

/// Where the active lanes of one GPU lead.
struct Ports {
  PciSlot self{};
  std::vector<PciSlot> peers;  ///< one for each lane
  int switch_lanes = 0;
};

#define YOKE_NVML(function) library_.get<decltype(nvml::function)>(#function)

class Nvml {
 public:
  explicit Nvml(const char* library) : library_("NVML", {library}), shutdown_(YOKE_NVML(nvmlShutdown)) {
    check(YOKE_NVML(nvmlInit_v2)(), "start");
  }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() { shutdown_(); }

  [[nodiscard]] Ports ports(const std::string& address) const {
    nvml::Gpu* gpu = nullptr;
    nvml::PciInfo pci{};
    check(YOKE_NVML(nvmlDeviceGetHandleByPciBusId_v2)(address.c_str(), &gpu),
          fmt::format("find the GPU at {}", address));
    check(YOKE_NVML(nvmlDeviceGetPciInfo_v3)(gpu, &pci), fmt::format("place the GPU at {}", address));
    Ports ports{.self = slot_of(pci)};
    constexpr unsigned lanes_to_try = 72;
    for (unsigned lane = 0; lane < lanes_to_try; ++lane) {
      int active = 0;
      const nvml::Status status = YOKE_NVML(nvmlDeviceGetNvLinkState)(gpu, lane, &active);
      if (status == nvml::invalid_argument || status == nvml::not_supported) continue;  // no such lane
      check(status, fmt::format("read the NVLinks of the GPU at {}", address));
      if (active != 0) follow(gpu, lane, ports);
    }
    return ports;
  }

 private:
  void check(nvml::Status status, std::string_view action) const {
    if (status == nvml::success) return;
    throw Unavailable(fmt::format("NVML failed to {}: {}", action, YOKE_NVML(nvmlErrorString)(status)));
  }

  void follow(nvml::Gpu* gpu, unsigned lane, Ports& ports) const {
    nvml::RemoteType type = nvml::remote_unknown;
    if (YOKE_NVML(nvmlDeviceGetNvLinkRemoteDeviceType)(gpu, lane, &type) != nvml::success) type = nvml::remote_unknown;
    nvml::PciInfo remote{};
    // A virtual machine hides its switches: their address is refused, or is all ones.
    const bool hidden =
        YOKE_NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2)(gpu, lane, &remote) != nvml::success || remote.device == 0xFF;
    if (type == nvml::remote_switch || (type == nvml::remote_unknown && hidden)) {
      ++ports.switch_lanes;
    } else if (!hidden) {
      ports.peers.push_back(slot_of(remote));
    }
  }

  SharedLibrary library_;
  decltype(nvml::nvmlShutdown)* shutdown_;
};

}  // namespace

void add_nvlinks(Machine& machine, const char* library) {
  const Nvml nvml(library);
  std::vector<Ports> ports;
  ports.reserve(machine.size());
  for (int device = 0; device < machine.size(); ++device)
    ports.push_back(nvml.ports(machine.device(device).pci_address));

  for (int from = 0; from < machine.size(); ++from) {
    for (int to = 0; to < machine.size(); ++to) {
      Link& link = machine.link(from, to);
      if (link.kind == LinkKind::local) continue;
      // A switch may be partitioned between tenants, which only peer access shows.
      const int by_switch = link.peer_access ? std::min(ports[from].switch_lanes, ports[to].switch_lanes) : 0;
      const int lanes = std::max(by_switch, static_cast<int>(std::ranges::count(ports[from].peers, ports[to].self)));
      if (lanes > 0) link = {.kind = LinkKind::nvlink, .lanes = lanes, .peer_access = link.peer_access};
      if (by_switch > 0) machine.set_switched(true);
    }
  }
}

}  // namespace yoke::detail
