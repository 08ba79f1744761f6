#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "comm/members.hpp"
#include "runtime/host.hpp"

namespace yoke::detail {
namespace {

Member describe(const Device& device) {
  const DeviceInfo& info = device.info();
  return {host_name(), info.uuid, info.partition, info.runs_host_code, info.libraries};
}

std::vector<Member> gather(ProcessGroup& group, const Member& mine) {
  const auto hosts = group.all_gather_text(mine.host);
  const auto uuids = group.all_gather_text(mine.uuid);
  const auto partitions = group.all_gather_values<int>({&mine.partition, 1});
  struct Abilities {
    bool runs_host_code;
    GpuLibraries libraries;
  } const abilities{mine.runs_host_code, mine.libraries};
  const auto able = group.all_gather_values<Abilities>({&abilities, 1});
  std::vector<Member> all(hosts.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = {hosts[i], uuids[i], partitions[i], able[i].runs_host_code, able[i].libraries};
  return all;
}

void check_devices(const std::vector<Device>& devices) {
  if (devices.empty()) throw InputError("a team needs at least one device");
  for (const Device& device : devices) {
    if (std::ranges::count(devices, device) > 1) {
      throw InputError(fmt::format("{} is in the team twice; split it to use it as several devices", device.label()));
    }
    if (device.info().backend != devices.front().info().backend) {
      throw InputError(
          fmt::format("{} and {} are of different back ends; a team takes one", devices[0].label(), device.label()));
    }
  }
}

}  // namespace

Members::Members(std::vector<Device> local_devices, std::shared_ptr<ProcessGroup> processes)
    : local(std::move(local_devices)), group(std::move(processes)), links(local) {
  check_devices(local);
  if (group->size() == 1) {
    std::ranges::transform(local, std::back_inserter(all), describe);
    return;
  }
  group->collectively("making a team", [&] { all = gather(*group, describe(local.front())); });
  const auto other = std::ranges::find(all, !all[0].runs_host_code, &Member::runs_host_code);
  if (other != all.end()) {
    throw InputError(fmt::format("of ranks 0 and {}, only one has a GPU; give each rank one, or choose the CPU for all",
                                 other - all.begin()));
  }
}

bool Members::on_one_host() const {
  return std::ranges::all_of(all, [&](const Member& member) { return member.host == all.front().host; });
}

int Members::sharing(int device) const {
  return static_cast<int>(std::ranges::count(all, all[device].uuid, &Member::uuid));
}

std::vector<DevicePair> all_pairs(int devices) {
  std::vector<DevicePair> pairs;
  for (int from = 0; from < devices; ++from) {
    for (int to = 0; to < devices; ++to) {
      if (from != to) pairs.push_back({from, to});
    }
  }
  return pairs;
}

std::string first_complaint(ProcessGroup& group, const std::string& mine) {
  const std::vector<std::string> all = group.all_gather_text(mine);
  const auto first = std::ranges::find_if(all, [](const std::string& text) { return !text.empty(); });
  if (first == all.end()) return "";
  const bool unanimous = std::ranges::count(all, *first) == std::ssize(all);
  return unanimous ? *first : fmt::format("on rank {}, {}", first - all.begin(), *first);
}

}  // namespace yoke::detail
