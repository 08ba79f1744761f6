#include <algorithm>
#include <memory>
#include <vector>

#include <fmt/format.h>
#include <hwloc.h>

#include <yoke/core/error.hpp>

#include "runtime/discovery/wiring.hpp"
#include "topology/groups.hpp"

namespace yoke::detail {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
/// A device and its ancestors in hwloc's tree, up to the whole machine.
using Lineage = std::vector<hwloc_obj_t>;

Hwloc load_pci_tree() {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw Unavailable("hwloc failed to start");
  Hwloc topology(raw, hwloc_topology_destroy);
  // The wiring is the same whichever CPUs this job may use.
  if (hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) != 0 ||
      hwloc_topology_set_type_filter(raw, HWLOC_OBJ_BRIDGE, HWLOC_TYPE_FILTER_KEEP_ALL) != 0 ||
      hwloc_topology_set_type_filter(raw, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL) != 0 ||
      hwloc_topology_load(raw) != 0) {
    throw Unavailable("hwloc failed to read this machine");
  }
  return topology;
}

Lineage lineage_of(const Hwloc& topology, const std::string& address) {
  Lineage lineage;
  for (hwloc_obj_t object = hwloc_get_pcidev_by_busidstring(topology.get(), address.c_str()); object != nullptr;
       object = object->parent) {
    lineage.push_back(object);
  }
  if (lineage.empty()) throw Unavailable(fmt::format("hwloc does not see the PCI device {}", address));
  return lineage;
}

hwloc_const_nodeset_t numa_nodes(const Lineage& lineage) {
  return (*std::ranges::find_if(lineage, [](hwloc_obj_t object) { return object->nodeset != nullptr; }))->nodeset;
}

LinkKind path_between(const Lineage& a, const Lineage& b) {
  const auto from_a = std::ranges::find_first_of(a, b);
  const hwloc_obj* shared = *from_a;
  if (shared->type != HWLOC_OBJ_BRIDGE) {
    return hwloc_bitmap_isequal(numa_nodes(a), numa_nodes(b)) != 0 ? LinkKind::node : LinkKind::sys;
  }
  if (shared->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST) return LinkKind::phb;
  // A switch appears as two levels of bridges: its upstream port, and a downstream port for each device.
  const auto levels = std::max(from_a - a.begin(), std::ranges::find(b, shared) - b.begin());
  return levels <= 2 ? LinkKind::pix : LinkKind::pxb;
}

}  // namespace

void add_pcie_paths(Machine& machine) {
  const Hwloc topology = load_pci_tree();
  std::vector<Lineage> lineages;
  lineages.reserve(machine.size());
  for (int device = 0; device < machine.size(); ++device) {
    lineages.push_back(lineage_of(topology, machine.device(device).pci_address));
  }
  for (int from = 0; from < machine.size(); ++from) {
    for (int to = 0; to < machine.size(); ++to) {
      Link& link = machine.link(from, to);
      if (link.kind != LinkKind::local) link.kind = path_between(lineages[from], lineages[to]);
    }
  }
  number_pcie_switches(machine, connected_groups(machine.size(), [&](int a, int b) {
                         return machine.link(a, b).kind == LinkKind::pix || machine.link(a, b).kind == LinkKind::pxb;
                       }));
}

}  // namespace yoke::detail
