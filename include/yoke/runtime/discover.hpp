#pragma once

#include <span>

#include <yoke/runtime/device.hpp>
#include <yoke/topology/machine.hpp>

namespace yoke {

/// Finds the topology of these devices, in this order. Peer access comes from their driver, PCIe paths from hwloc and
/// NVLinks from NVML. If hwloc or NVML fails, a notice says so and the rest is still found. Both are slow to start, so
/// they are used only for two or more physical GPUs. Simulated devices return the machine that they simulate.
Machine discover_machine(std::span<const Device> devices);

}  // namespace yoke
