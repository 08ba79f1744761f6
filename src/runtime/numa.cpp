#include <algorithm>
#include <fstream>
#include <memory>

#include <hwloc.h>

#include "runtime/numa.hpp"

namespace yoke::detail {
namespace {

using Bitmap = std::shared_ptr<hwloc_bitmap_s>;

Bitmap make_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

/// Null if hwloc cannot read the machine.
hwloc_topology_t topology() {
  static auto* const loaded = []() -> hwloc_topology_t {
    hwloc_topology_t machine = nullptr;
    if (hwloc_topology_init(&machine) != 0) return nullptr;
    // CPUs and nodes are all that is needed, and these two take most of the time.
    for (const char* component : {"x86", "pci"}) {
      hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
    }
    if (hwloc_topology_load(machine) == 0) return machine;
    hwloc_topology_destroy(machine);
    return nullptr;
  }();
  return loaded;
}

/// Null if there is no such node, or if it is the only one, so that binding would be pointless.
hwloc_obj_t find_node(int node) {
  if (node < 0 || topology() == nullptr || hwloc_get_nbobjs_by_type(topology(), HWLOC_OBJ_NUMANODE) < 2) return nullptr;
  return hwloc_get_numanode_obj_by_os_index(topology(), static_cast<unsigned>(node));
}

}  // namespace

int numa_node_of_pci_device(const std::string& pci_address) {
  int node = -1;
  std::ifstream("/sys/bus/pci/devices/" + pci_address + "/numa_node") >> node;
  return node;
}

int numa_node_of_cpus(std::span<const int> cpus) {
  if (topology() == nullptr) return -1;
  for (hwloc_obj_t node = nullptr;
       (node = hwloc_get_next_obj_by_type(topology(), HWLOC_OBJ_NUMANODE, node)) != nullptr;) {
    const auto holds = [node](int cpu) { return hwloc_bitmap_isset(node->cpuset, static_cast<unsigned>(cpu)) != 0; };
    if (std::ranges::all_of(cpus, holds)) return static_cast<int>(node->os_index);
  }
  return -1;
}

std::vector<int> in_topology_order(std::vector<int> cpus) {
  if (topology() == nullptr) return cpus;
  std::ranges::stable_sort(cpus, {}, [](int cpu) {
    const hwloc_obj* unit = hwloc_get_pu_obj_by_os_index(topology(), static_cast<unsigned>(cpu));
    return unit != nullptr ? unit->logical_index : ~0U;
  });
  return cpus;
}

void bind_thread_to_node(int node) {
  const hwloc_obj* target = find_node(node);
  if (target == nullptr) return;
  thread_local const Bitmap inherited = [] {
    Bitmap mask = make_bitmap();
    hwloc_get_cpubind(topology(), mask.get(), HWLOC_CPUBIND_THREAD);
    return mask;
  }();
  const Bitmap mask = make_bitmap();
  hwloc_bitmap_and(mask.get(), inherited.get(), target->cpuset);
  hwloc_set_cpubind(topology(), hwloc_bitmap_iszero(mask.get()) != 0 ? inherited.get() : mask.get(),
                    HWLOC_CPUBIND_THREAD);
}

ScopedMemoryNode::ScopedMemoryNode(int node) {
  const hwloc_obj* target = find_node(node);
  if (target == nullptr) return;
  constexpr int flags = HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET;
  const Bitmap nodes = make_bitmap();
  hwloc_membind_policy_t policy{};
  // Leave any other policy alone: the user chose it, for example with numactl.
  if (hwloc_get_membind(topology(), nodes.get(), &policy, flags) != 0 || policy != HWLOC_MEMBIND_FIRSTTOUCH) return;
  if (hwloc_set_membind(topology(), target->nodeset, HWLOC_MEMBIND_BIND, flags) != 0) return;
  restore_ = [nodes] { hwloc_set_membind(topology(), nodes.get(), HWLOC_MEMBIND_DEFAULT, flags); };
}

ScopedMemoryNode::~ScopedMemoryNode() {
  if (restore_) restore_();
}

}  // namespace yoke::detail
