#pragma once

#include <memory>
#include <string>
#include <vector>

#include <yoke/comm/process_group.hpp>
#include <yoke/runtime/device.hpp>

#include "comm/links.hpp"

namespace yoke::detail {

/// What every rank knows of one device of its team.
struct Member {
  std::string host;
  std::string uuid;
  int partition = 0;
  bool runs_host_code = true;
  GpuLibraries libraries = GpuLibraries::none;
};

/// A team as its transports see it. They share it with the team, and may outlive the team.
struct Members {
  /// All ranks call this. With several ranks, each brings one device.
  Members(std::vector<Device> local_devices, std::shared_ptr<ProcessGroup> processes);

  [[nodiscard]] int size() const { return static_cast<int>(all.size()); }
  [[nodiscard]] int first_local() const { return group->rank(); }
  [[nodiscard]] GpuLibraries libraries() const { return all.front().libraries; }
  [[nodiscard]] bool on_one_host() const;
  /// How many of the team's devices, this one included, are the same physical device as `device`.
  [[nodiscard]] int sharing(int device) const;

  std::vector<Device> local;
  std::shared_ptr<ProcessGroup> group;
  std::vector<Member> all;
  Links links;  ///< between the local devices
};

/// Every ordered pair of different devices.
std::vector<DevicePair> all_pairs(int devices);

/// The first rank's complaint that is not empty, or "". All ranks call this.
std::string first_complaint(ProcessGroup& group, const std::string& mine);

}  // namespace yoke::detail
