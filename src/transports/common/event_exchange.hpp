#pragma once

#include <memory>
#include <span>
#include <vector>

#include <yoke/comm/detail/transport.hpp>

namespace yoke::detail {

/// What the devices of one process do in an exchange.
struct LocalPlan {
  std::vector<Message> pushes;  ///< moved by their senders, in `send`
  std::vector<Message> pulls;   ///< moved by their receivers, in `receive`
  void (*move)(std::span<const BoxCopy>, const Stream&) = nullptr;
  std::unique_ptr<TeamMemory> scratch;
};

/// An exchange that is ordered by events alone. It never blocks the host, and waits only for events of the same round,
/// so one graph can capture it across all the devices.
std::unique_ptr<Exchange> make_event_exchange(std::span<const Device> devices, LocalPlan plan);

}  // namespace yoke::detail
