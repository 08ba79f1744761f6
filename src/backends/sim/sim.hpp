#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include <yoke/runtime/sim_options.hpp>
#include <yoke/topology/machine.hpp>

#include "backends/sim/heap.hpp"
#include "backends/sim/scheduler.hpp"
#include "runtime/backend.hpp"
#include "runtime/discovery/wiring.hpp"

namespace yoke::sim {

/// What the devices of one simulation share. Thread-safe.
class World final : public detail::Backend, public detail::KnownWiring {
 public:
  World(Machine machine, SimOptions options);

  [[nodiscard]] const Machine& machine() const override { return machine_; }
  [[nodiscard]] Scheduler& scheduler() { return scheduler_; }
  [[nodiscard]] Heap& heap() { return heap_; }
  /// Running work holds this lock in shared mode, or exclusively if a link fault damages its data.
  [[nodiscard]] std::shared_mutex& memory_mutex() { return memory_mutex_; }

  /// The first fault that affects a transfer of `bytes` from one device to another, or null.
  [[nodiscard]] const LinkFault* fault(int from, int to, LinkFault::Mechanism mechanism, std::size_t bytes) const;

  /// Records that one more pool of `owner` grants access to `peer`. Throws DeviceError where a driver would refuse.
  void connect(int peer, int owner);
  void disconnect(int peer, int owner);

  /// Counts a wait, and says whether it is to be ignored.
  bool loses_next_wait() { return options_.lost_wait == waits_++; }
  [[nodiscard]] std::size_t waits() const { return waits_; }

 private:
  Machine machine_;
  SimOptions options_;
  Heap heap_;
  Scheduler scheduler_;
  std::shared_mutex memory_mutex_;
  std::atomic<std::size_t> waits_ = 0;
  std::mutex peers_mutex_;
  std::vector<std::map<int, int>> connections_;  ///< for each device and peer, the number of pools that connect them
};

/// Throws InputError for a fault on a link that the machine does not have.
std::shared_ptr<World> open(const Machine& machine, const SimOptions& options);

/// `device` is simulated.
World& world_of(const detail::DeviceImpl& device);
int index_of(const detail::DeviceImpl& device);

}  // namespace yoke::sim
