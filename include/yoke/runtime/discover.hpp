#pragma once

#include <span>

#include <yoke/runtime/device.hpp>
#include <yoke/topology/machine.hpp>

namespace yoke {

/// The wiring of these devices, in this order: peer access from their driver, PCIe paths from hwloc and NVLinks from
/// NVML. If one of the last two cannot tell, a notice says so and the rest is still found. They are slow to start, and
/// are asked only about two or more physical GPUs. Simulated devices give the machine that they simulate.
Machine discover_machine(std::span<const Device> devices);

}  // namespace yoke
