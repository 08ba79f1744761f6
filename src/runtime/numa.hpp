#pragma once

// Placement on NUMA nodes. It affects only speed, so a request that the system refuses is ignored. Node -1 means none.

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace yoke::detail {

int numa_node_of_pci_device(const std::string& pci_address);

/// The node that holds all these CPUs, or -1.
int numa_node_of_cpus(std::span<const int> cpus);

/// Puts the CPUs of one core together, and the cores of one node.
std::vector<int> in_topology_order(std::vector<int> cpus);

/// Narrows the calling thread's CPU mask to `node`, within the mask that the thread had before any such call.
void bind_thread_to_node(int node);

/// While it lives, the pages that this thread first touches or pins come from `node`, as long as that has room.
class ScopedMemoryNode {
 public:
  explicit ScopedMemoryNode(int node);
  ScopedMemoryNode(const ScopedMemoryNode&) = delete;
  ScopedMemoryNode& operator=(const ScopedMemoryNode&) = delete;
  ~ScopedMemoryNode();

 private:
  std::function<void()> restore_;
};

}  // namespace yoke::detail
