#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include <yoke/core/deadline.hpp>
#include <yoke/topology/machine.hpp>

namespace yoke::sim {

inline constexpr int host = -1;

/// Bytes that flow from one device's memory to another's. Either end may be the host, and both may be the same.
struct Transfer {
  int from;
  int to;
  std::size_t bytes;
  int pinned_by = host;  ///< for an end in host memory, the device on whose socket that lies, if known
};

/// The modelled clock. A transfer has its link's full bandwidth, and takes the first gap in which the link, and every
/// port on its way, is free.
class LinkModel {
 public:
  static constexpr Seconds latency{2e-6};  ///< of each kernel and copy

  explicit LinkModel(const Machine& machine) : machine_(machine), sockets_(machine.sockets()) {}

  /// Reserves the resources for a transfer that can start at `earliest`, and returns the time at which it ends. The
  /// caller promises that no later transfer starts before `now`.
  Seconds book(const Transfer& transfer, Seconds earliest, Seconds now);
  [[nodiscard]] std::size_t bytes_sent(int from, int to) const;

 private:
  enum class Part : std::uint8_t { wire, fabric_port, pcie_port, pcie_uplink, socket_link };
  using Resource = std::tuple<Part, int, int>;  ///< a wire's two ends, or a port's number and direction
  using Bookings = std::map<Seconds, Seconds>;  ///< the start of each, by its end

  [[nodiscard]] Link link_of(const Transfer& transfer) const;
  [[nodiscard]] std::vector<Resource> resources_of(const Transfer& transfer) const;

  const Machine& machine_;
  std::vector<int> sockets_;
  std::map<Resource, Bookings> bookings_;
  std::map<std::pair<int, int>, std::size_t> bytes_sent_;
};

}  // namespace yoke::sim
