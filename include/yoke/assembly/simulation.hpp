#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yoke/core/deadline.hpp>
#include <yoke/runtime/device.hpp>
#include <yoke/runtime/sim_options.hpp>
#include <yoke/topology/machine.hpp>

namespace yoke {

namespace sim {
class World;
}

/// Devices on host memory, wired like any machine, that check how they are used. Work is deferred until the host waits
/// for it, and then runs in a seeded order. Work that lacks a wait or peer access throws SimViolation as it is issued.
/// Copies name the same simulation, and its devices keep it alive.
class Simulation {
 public:
  explicit Simulation(const Machine& machine, const SimOptions& options = {});
  /// The simulation that `device` belongs to. Empty for a real device.
  static std::optional<Simulation> of(const Device& device);

  [[nodiscard]] std::vector<Device> devices() const;
  [[nodiscard]] const Machine& machine() const;

  /// The message of every violation so far, thrown or not.
  [[nodiscard]] std::vector<std::string> violations() const;
  /// The calls of `Stream::wait` so far.
  [[nodiscard]] std::size_t waits() const;
  /// The bytes that have been sent straight from one device to another, by any mechanism.
  [[nodiscard]] std::size_t bytes_sent(int from, int to) const;
  /// When the work issued so far would end, by a model of link bandwidth and contention. Not a measurement. Timed
  /// events read the same clock.
  [[nodiscard]] Seconds modelled_time() const;

 private:
  explicit Simulation(std::shared_ptr<sim::World> world) : world_(std::move(world)) {}
  [[nodiscard]] sim::World& world() const;

  std::shared_ptr<sim::World> world_;
};

}  // namespace yoke
