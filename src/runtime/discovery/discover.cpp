#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/runtime/discover.hpp>

#include "runtime/backend.hpp"
#include "runtime/discovery/wiring.hpp"

namespace yoke {
namespace {

std::optional<Machine> known_machine(std::span<const Device> devices) {
  const detail::Backend& backend = devices.front().impl().backend();
  const auto* known = dynamic_cast<const detail::KnownWiring*>(&backend);
  if (known == nullptr) return std::nullopt;
  const std::vector<Device> all = backend.devices();
  std::vector<int> chosen;
  for (const Device& device : devices) {
    const auto found = std::ranges::find(all, device);
    if (found == all.end()) return std::nullopt;
    chosen.push_back(static_cast<int>(found - all.begin()));
  }
  return known->machine().select(chosen);
}

/// The link as far as the devices' own properties tell, without hwloc or the vendor's library.
Link plain_link(const Device& from, const Device& to) {
  const DeviceInfo& a = from.info();
  const DeviceInfo& b = to.info();
  // MIG instances have UUIDs of their own, and one address.
  const bool one_device =
      from.impl().shares_memory_with(to.impl()) || (!a.pci_address.empty() && a.pci_address == b.pci_address);
  const LinkKind pcie = a.numa_node == b.numa_node ? LinkKind::node : LinkKind::sys;
  return {.kind = one_device ? LinkKind::local : pcie, .peer_access = from.has_peer_access_to(to)};
}

/// `add_wiring` with the latest result cached. hwloc and the vendors' libraries are slow to start, and a team and its
/// tuner ask about the same devices.
void add_remembered_wiring(Machine& machine, GpuLibraries vendor) {
  static std::mutex mutex;
  static std::optional<std::pair<Machine, Machine>> latest;
  const std::scoped_lock lock(mutex);
  if (!latest || latest->first != machine) {
    Machine wired = machine;
    detail::add_wiring(wired, vendor);
    latest.emplace(machine, wired);
  }
  machine = latest->second;
}

}  // namespace

void detail::add_wiring(Machine& machine, GpuLibraries vendor, const char* library) {
  try {
    add_pcie_paths(machine);
  } catch (const Unavailable& cause) {
    notice(fmt::format("{}, so PCIe paths are judged by NUMA node alone", cause.what()));
  }
  try {
    if (vendor == GpuLibraries::rocm) return add_xgmi_links(machine, library != nullptr ? library : "libamd_smi.so");
    add_nvlinks(machine, library != nullptr ? library : "libnvidia-ml.so.1");
  } catch (const Unavailable& cause) {
    notice(fmt::format("{}, so any {} is taken for PCIe", cause.what(),
                       vendor == GpuLibraries::rocm ? "XGMI link" : "NVLink"));
  }
}

Machine discover_machine(std::span<const Device> devices) {
  Machine machine(static_cast<int>(devices.size()));
  if (std::optional<Machine> known = known_machine(devices)) return *std::move(known);
  for (int from = 0; from < machine.size(); ++from) {
    const DeviceInfo& info = devices[from].info();
    machine.device(from) = {.name = info.name,
                            .uuid = info.uuid,
                            .pci_address = info.pci_address,
                            .partition = info.partition,
                            .partitions = info.partitions,
                            .numa_node = info.numa_node,
                            .memory_bytes = info.memory_bytes};
    for (int to = 0; to < machine.size(); ++to) {
      if (from != to) machine.link(from, to) = plain_link(devices[from], devices[to]);
    }
  }
  const GpuLibraries vendor = devices.front().info().libraries;
  const bool known_to_vendor = vendor != GpuLibraries::none && std::ranges::all_of(devices, [&](const Device& one) {
                                 return one.info().libraries == vendor;
                               });
  if (known_to_vendor && machine.count_pairs(LinkKind::node) + machine.count_pairs(LinkKind::sys) > 0)
    add_remembered_wiring(machine, vendor);
  return machine;
}

}  // namespace yoke
