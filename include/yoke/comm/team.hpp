#pragma once

#include <compare>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/comm/model.hpp>
#include <yoke/comm/process_group.hpp>
#include <yoke/runtime/device.hpp>

namespace yoke {

namespace detail {
class TeamImpl;
class Transport;
}  // namespace detail

/// Data goes from the first device to the second. Devices are numbered across the whole team.
struct DevicePair {
  int from = 0;
  int to = 0;

  friend auto operator<=>(const DevicePair&, const DevicePair&) = default;
};

/// Devices that work as one: several in one process, or one in each of several processes. Copies name the same team.
/// <yoke/assembly/team.hpp> and <yoke/mpi.hpp> make them.
class Team {
 public:
  explicit Team(std::shared_ptr<detail::TeamImpl> impl);

  /// The number of devices in all processes.
  [[nodiscard]] int size() const;
  /// This process's devices, which have the numbers from `first_local()` up.
  [[nodiscard]] std::span<const Device> local_devices() const;
  [[nodiscard]] int first_local() const;
  /// The rank of the process that drives a device.
  [[nodiscard]] int rank_of(int device) const;
  [[nodiscard]] ProcessGroup& processes() const;

  /// Why a model cannot run on this team, or "" if it can. The same on every rank, and all ranks must ask.
  [[nodiscard]] std::string obstacle(const Model& model, const ModelFlags& flags = {}) const;
  /// Returns the named model, or for "auto" a good one that can run and accepts the flags. Throws Unavailable with the
  /// reason if it cannot run. "auto" first checks the links `in_use`, by default those between each device and the
  /// next, and avoids a mechanism that has failed on any link.
  [[nodiscard]] const Model& choose_model(std::string_view name, const ModelFlags& flags = {},
                                          std::span<const DevicePair> in_use = {}) const;

  /// The modelled bytes a second from each device (the outer index) to each other, the same on every rank.
  [[nodiscard]] const std::vector<std::vector<double>>& link_bandwidths() const;

  /// The model's transport. It is made on first use and then shared, so equal pointers mean the same kind of memory.
  [[nodiscard]] std::shared_ptr<detail::Transport> transport(const Model& model, const ModelFlags& flags) const;

  [[nodiscard]] detail::TeamImpl& impl() const { return detail::unless_moved(impl_, "Team"); }
  friend bool operator==(const Team&, const Team&) = default;

 private:
  std::shared_ptr<detail::TeamImpl> impl_;
};

}  // namespace yoke
