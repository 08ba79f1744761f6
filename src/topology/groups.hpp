#pragma once

#include <algorithm>
#include <vector>

#include <yoke/topology/machine.hpp>

namespace yoke::detail {

/// For each of `count` items, the lowest item that `joined(a, b)` connects it to, in either direction and over any
/// number of steps.
template <class Joined>
std::vector<int> connected_groups(int count, Joined joined) {
  std::vector<int> group(count, -1);
  for (int first = 0; first < count; ++first) {
    if (group[first] >= 0) continue;
    group[first] = first;
    for (std::vector<int> pending{first}; !pending.empty();) {
      const int item = pending.back();
      pending.pop_back();
      for (int other = first + 1; other < count; ++other) {
        if (group[other] >= 0 || !(joined(item, other) || joined(other, item))) continue;
        group[other] = first;
        pending.push_back(other);
      }
    }
  }
  return group;
}

/// Gives a `pcie_switch` to each device that shares its group with another item. `groups` lists the devices first, and
/// may go on with other items, such as network cards.
inline void number_pcie_switches(Machine& machine, const std::vector<int>& groups) {
  int switches = 0;
  for (int index = 0; index < machine.size(); ++index) {
    if (std::ranges::count(groups, groups[index]) < 2) continue;
    machine.device(index).pcie_switch = groups[index] == index ? switches++ : machine.device(groups[index]).pcie_switch;
  }
}

/// Numbers the partitions of each device, which are those that local links join.
inline void number_partitions(Machine& machine) {
  const std::vector<int> groups =
      connected_groups(machine.size(), [&](int a, int b) { return machine.link(a, b).kind == LinkKind::local; });
  for (int index = 0; index < machine.size(); ++index) {
    MachineDevice& device = machine.device(index);
    device.partition = static_cast<int>(std::count(groups.begin(), groups.begin() + index, groups[index]));
    device.partitions = static_cast<int>(std::ranges::count(groups, groups[index]));
  }
}

}  // namespace yoke::detail
