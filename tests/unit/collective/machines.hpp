#pragma once

#include <filesystem>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <yoke/topology/machine.hpp>

namespace yoke::test {

/// Its NUMA nodes are left unknown.
inline Machine dgx1v() {
  Machine machine(8, {.kind = LinkKind::sys});
  const std::string links = "011 021 032 122 131 232 451 461 472 562 571 672 042 152 261 371";  // ends, then lanes
  for (std::size_t at = 0; at < links.size(); at += 4) {
    machine.connect(links[at] - '0', links[at + 1] - '0', Link::nvlink(links[at + 2] - '0'));
  }
  return machine;
}

/// Each direction has its own lanes, and some have none. A one-way ring joins all the devices.
inline Machine random_fabric(int devices, std::mt19937& random) {
  std::vector lanes(devices, std::vector<int>(devices));
  for (int from = 0; from < devices; ++from) {
    for (int to = 0; to < devices; ++to) {
      if (to == (from + 1) % devices || random() % 3 == 0) lanes[from][to] = 1 + static_cast<int>(random() % 4);
    }
  }
  return Machine::from_lane_matrix(lanes);
}

/// Anything: islands, switches, sockets, shared uplinks, missing access and measured links.
inline Machine random_machine(int devices, std::mt19937& random) {
  Machine machine(devices);
  machine.set_switched(random() % 4 == 0);
  const unsigned fabric_percent = random() % 70;
  for (int a = 0; a < devices; ++a) {
    machine.device(a).numa_node = 2 * a / devices;
    machine.device(a).pcie_switch = random() % 2 == 0 ? 4 * a / devices : -1;
    for (int b = 0; b < devices; ++b) {
      if (a == b) continue;
      Link& link = machine.link(a, b);
      link = {.kind = 2 * a / devices == 2 * b / devices ? LinkKind::phb : LinkKind::sys};
      if (random() % 100 < fabric_percent) link = Link::nvlink(1 + static_cast<int>(random() % 3));
      link.peer_access = random() % 8 != 0;
      if (link.peer_access && random() % 10 == 0) link.measured_gb_per_second = 5 + (random() % 400 / 10.0);
    }
  }
  return machine;
}

inline const std::filesystem::path test_data = YOKE_TEST_DATA;

/// The wiring that one of gossip's folders of plans is for.
inline Machine machine_of_gossip_plans(const std::string& folder) {
  if (folder.starts_with("dgx1")) return read_machine(test_data / "topologies/dgx1v-tabs.txt", false);
  return folder.starts_with("dgx2") ? Machine::on_switch(16, 6) : Machine(4, Link::nvlink(2));
}

}  // namespace yoke::test
