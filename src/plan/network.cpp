#include <algorithm>
#include <map>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/plan/collective_plan.hpp>

#include "plan/network.hpp"
#include "topology/groups.hpp"

namespace yoke::detail {
namespace {

using Part = Resource::Part;

/// Each device's socket, numbered from 0. Where NUMA nodes are unknown and a fabric spans two sockets, the `sys` links
/// between devices tell the sockets apart.
std::vector<int> socket_numbers(const Machine& machine) {
  const std::vector<int> groups = machine.sockets();
  std::vector<int> side(groups.size(), -1);
  std::map<std::pair<int, int>, int> numbers;
  std::vector<int> sockets;
  for (int first = 0; first < machine.size(); ++first) {
    std::vector<int> pending{first};
    side[first] = std::max(side[first], 0);
    while (!pending.empty()) {
      const int a = pending.back();
      pending.pop_back();
      for (int b = 0; b < machine.size(); ++b) {
        if (side[b] >= 0 || groups[a] != groups[b] || machine.link(a, b).kind != LinkKind::sys) continue;
        side[b] = 1 - side[a];
        pending.push_back(b);
      }
    }
    sockets.push_back(numbers.try_emplace({groups[first], side[first]}, std::ssize(numbers)).first->second);
  }
  return sockets;
}

std::vector<Resource> pcie_resources(const Machine& machine, const std::vector<int>& sockets, int from, int to) {
  const Link& link = machine.link(from, to);
  std::vector<Resource> resources{{Part::pcie_port, from, 0}, {Part::pcie_port, to, 1}};
  const int up = machine.device(from).pcie_switch;
  const int down = machine.device(to).pcie_switch;
  const bool leaves_switch = up != down || !link.peer_access;
  if (leaves_switch && up >= 0) resources.push_back({Part::pcie_uplink, up, 0});
  if (leaves_switch && down >= 0) resources.push_back({Part::pcie_uplink, down, 1});
  if (link.kind == LinkKind::sys || sockets[from] != sockets[to]) {
    resources.push_back({Part::socket_link, sockets[from], sockets[to]});
  }
  return resources;
}

double lanes_of(const Link& link) {
  const bool detour = !link.peer_access && !is_pcie(link.kind);
  constexpr double range = 1e6;  // keeps any file's figures within what the solver can scale
  return std::clamp((detour ? Link::pcie(false) : link).gb_per_second() / lane_gb_per_second, 1 / range, range);
}

}  // namespace

void check_plan_size(int devices, int root) {
  if (devices < 1 || devices > CollectivePlan::max_devices) {
    throw InputError(fmt::format("a plan is for 1 to {} devices, not {}", CollectivePlan::max_devices, devices));
  }
  if (root < 0 || root >= devices) {
    throw InputError(fmt::format("the root is device {}, but the devices are 0 to {}", root, devices - 1));
  }
}

std::string Resource::name() const {
  const char* direction = other == 0 ? "out" : "in";
  switch (part) {
    case Part::memory:
      return fmt::format("memory of {}", which);
    case Part::link:
      return fmt::format("link {} > {}", which, other);
    case Part::switch_port:
      return fmt::format("switch port {} {}", which, direction);
    case Part::pcie_port:
      return fmt::format("PCIe port {} {}", which, direction);
    case Part::pcie_uplink:
      return fmt::format("PCIe uplink {} {}", which, direction);
    case Part::socket_link:
      break;
  }
  return fmt::format("socket {} > {}", which, other);
}

Network::Network(const Machine& machine) : size_(machine.size()) {
  check_plan_size(size_);
  const std::vector<int> sockets = socket_numbers(machine);
  const std::vector<int> memories =
      connected_groups(size_, [&](int a, int b) { return machine.link(a, b).kind == LinkKind::local; });
  const auto resources_of = [&](int from, int to) -> std::vector<Resource> {
    const Link& link = machine.link(from, to);
    if (is_pcie(link.kind) || !link.peer_access) return pcie_resources(machine, sockets, from, to);
    if (link.kind == LinkKind::local) return {{Part::memory, memories[from], 0}};
    if (machine.switched()) return {{Part::switch_port, from, 0}, {Part::switch_port, to, 1}};
    return {{Part::link, from, to}};
  };

  std::map<Resource, int> numbers;
  for (int from = 0; from < size_; ++from) {
    for (int to = 0; to < size_; ++to) {
      const Link& link = machine.link(from, to);
      Hop& hop = hops_.emplace_back(lanes_of(link), is_fabric(link.kind) && link.peer_access, !link.peer_access);
      for (const Resource& resource : resources_of(from, to)) {
        const auto [entry, is_new] = numbers.try_emplace(resource, std::ssize(resources_));
        if (is_new) resources_.push_back(resource);
        hop.resources.push_back(entry->second);
      }
      joined_.push_back(hop.fabric || from == to ? 1 : 0);
    }
  }
  for (int via = 0; via < size_; ++via) {
    for (int from = 0; from < size_; ++from) {
      for (int to = 0; joined(from, via) && to < size_; ++to) {
        if (joined(via, to)) joined_[(from * size_) + to] = 1;
      }
    }
  }
}

}  // namespace yoke::detail
