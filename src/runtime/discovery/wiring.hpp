#pragma once

#include <yoke/runtime/device.hpp>
#include <yoke/topology/machine.hpp>

namespace yoke::detail {

/// A second base class for a back end whose devices are those of a given machine, in order, and so need no discovery.
class KnownWiring {
 public:
  virtual ~KnownWiring() = default;
  [[nodiscard]] virtual const Machine& machine() const = 0;
};

/// Adds what hwloc and the vendor's library know to a machine whose devices and peer access are already set. If either
/// fails, a notice says so. `library`, if given, replaces the vendor's.
void add_wiring(Machine& machine, GpuLibraries vendor, const char* library = nullptr);

// Each source leaves local links alone. If it cannot tell, it throws Unavailable and changes nothing.

/// From hwloc: the PCIe path of each pair, and the switches that devices share.
void add_pcie_paths(Machine& machine);
/// From NVML: which pairs NVLink joins, with how many lanes, and whether through a switch.
void add_nvlinks(Machine& machine, const char* library);
/// From AMD SMI: which pairs have an XGMI link of their own, and its bandwidth.
void add_xgmi_links(Machine& machine, const char* library);

}  // namespace yoke::detail
