#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <yoke/topology/machine.hpp>

namespace yoke::detail {

/// Hardware that only one copy can use at a time.
struct Resource {
  enum class Part : std::uint8_t { memory, link, switch_port, pcie_port, pcie_uplink, socket_link };

  Part part;
  int which;  ///< the number of a device, PCIe switch or socket
  int other;  ///< a link's far end; or for a port, 0 outwards and 1 inwards

  [[nodiscard]] std::string name() const;
  friend auto operator<=>(const Resource&, const Resource&) = default;
};

/// A copy from one device to another. It has all of its resources to itself while it lasts.
struct Hop {
  double lanes = 0;  ///< its bandwidth, in NVLink lanes
  bool fabric = false;
  bool staged = false;
  std::vector<int> resources;  ///< the sender's own comes first
};

/// A machine as plans see it.
class Network {
 public:
  explicit Network(const Machine& machine);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const Hop& hop(int from, int to) const { return hops_[(from * size_) + to]; }
  [[nodiscard]] const std::vector<Resource>& resources() const { return resources_; }
  /// Whether fabric hops lead from one device to the other. A device is joined to itself.
  [[nodiscard]] bool joined(int from, int to) const { return joined_[(from * size_) + to] != 0; }

 private:
  int size_;
  std::vector<Hop> hops_;
  std::vector<Resource> resources_;
  std::vector<char> joined_;
};

/// Throws InputError unless plans can have this many devices, and this root.
void check_plan_size(int devices, int root = 0);

}  // namespace yoke::detail
