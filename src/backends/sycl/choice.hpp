#pragma once

// Which of the devices that SYCL's platforms offer are listed, and in what order.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace yoke::sycl_backend {

/// A device as one platform shows it. A GPU is often shown by two, such as Level Zero and OpenCL.
struct PlatformDevice {
  /// The best first.
  enum class Kind { discrete_gpu, integrated_gpu, other, cpu };

  int platform = 0;
  bool is_opencl = false;
  Kind kind = Kind::discrete_gpu;
  std::uint32_t vendor = 0;
  std::string name;
  std::string uuid;  ///< this and `pci_address` are empty if the platform does not report them
  std::string pci_address;
  std::size_t memory_bytes = 0;
};

struct Choice {
  std::vector<std::size_t> listed;  ///< positions of candidates, one for each physical device
  std::size_t defaults = 0;         ///< how many of the first in `listed` the choice "sycl" selects
};

/// The defaults are the best kind of device, of the vendor whose devices of that kind have the most memory.
Choice choose(std::span<const PlatformDevice> candidates);

}  // namespace yoke::sycl_backend
