#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <yoke/core/detail/moved_from.hpp>

namespace yoke {

namespace detail {
class DeviceImpl;
}

/// Which of a functor's compiled forms a device runs.
enum class KernelKind { host, cuda, sycl, hip };

/// Which vendor's libraries can work with a device and its memory: NCCL or RCCL, the management library, and GPU-aware
/// MPI.
enum class GpuLibraries { none, cuda, rocm };

struct DeviceInfo {
  std::string backend;  ///< "cpu", "cuda", "hip", "sycl" or "sim"
  std::string label;    ///< how messages name it: "cuda:1", or "cuda:0[2/4]" for the third of four partitions
  std::string name;     ///< the vendor's
  std::string uuid;     ///< of the physical device: partitions share it, and its memory
  std::string pci_address;
  int partition = 0;
  int partitions = 1;
  int numa_node = -1;  ///< -1 where unknown
  std::size_t memory_bytes = 0;
  int processors = 1;  ///< a GPU's multiprocessors, or a CPU's threads
  KernelKind kernel_kind = KernelKind::host;
  std::string kernel_compiler;  ///< how messages name what must compile its kernels; empty if any compiler will do

  // The device's capabilities follow. The defaults are a CPU's.

  /// Its timed events report a performance model's times, so figures from them must be labelled as modelled.
  bool modelled_time = false;
  /// Its kernels are ordinary functions on the host's threads, and reach any host memory.
  bool runs_host_code = true;
  /// It runs `__global__` functions, whose threads work together in warps.
  bool runs_warp_kernels = false;
  /// It can record work once and replay it.
  bool captures_graphs = false;
  /// Its memory is separate from the host's, so data must be copied to it. A simulated device behaves as if it were.
  bool has_own_memory = false;
  GpuLibraries libraries = GpuLibraries::none;
};

/// A GPU, the CPU, or a partition of either. Copies are cheap and name the same device. Nothing in yoke depends on, or
/// changes, the caller's current device.
class Device {
 public:
  explicit Device(std::shared_ptr<detail::DeviceImpl> impl);

  [[nodiscard]] const DeviceInfo& info() const;
  [[nodiscard]] const std::string& label() const { return info().label; }
  [[nodiscard]] std::size_t free_bytes() const;

  /// Whether this device's kernels and copies can reach `owner`'s memory, once a pool enables it. Directed, and not
  /// transitive.
  [[nodiscard]] bool has_peer_access_to(const Device& owner) const;
  /// The other devices of the same back end, or partitions of the same device, with peer access in both directions.
  [[nodiscard]] std::vector<Device> peers() const;

  /// Keeps the calling thread on this device's NUMA node, within the CPU mask that the thread inherited.
  void bind_this_thread() const;

  [[nodiscard]] detail::DeviceImpl& impl() const { return detail::unless_moved(impl_, "Device"); }
  friend bool operator==(const Device&, const Device&) = default;

 private:
  std::shared_ptr<detail::DeviceImpl> impl_;
};

}  // namespace yoke
