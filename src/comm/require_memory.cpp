#include <algorithm>
#include <cstdint>
#include <string>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "comm/require_memory.hpp"
#include "comm/team_impl.hpp"
#include "runtime/host.hpp"

namespace yoke::detail {
namespace {

struct Demand {
  std::size_t needed = 0;
  std::size_t released = 0;
};

/// The sum over the devices of a team that share one memory or limit.
struct SharedDemand : Demand {
  int devices = 0;
};

class Demands {
 public:
  Demands(const Team& team, const std::vector<Demand>& local)
      : members_(*team.impl().members), all_(members_.group->all_gather_values<Demand>(local)) {}

  /// Sums the demands of the devices that have the same memory as `device` and for which `shares` returns true.
  SharedDemand sum(int device, const auto& shares) const {
    SharedDemand total;
    for (int other = 0; other < members_.size(); ++other) {
      const Member& theirs = members_.all[other];
      if (theirs.uuid != members_.all[device].uuid || theirs.host != members_.all[device].host || !shares(other))
        continue;
      total.needed += std::min(all_[other].needed, SIZE_MAX - total.needed);
      total.released += all_[other].released;
      ++total.devices;
    }
    return total;
  }

 private:
  const Members& members_;
  std::vector<Demand> all_;
};

void check(const Team& team, std::string where, const SharedDemand& demand, std::size_t free_bytes) {
  if (demand.needed <= demand.released + free_bytes) return;
  if (team.processes().size() > 1 && demand.devices > 1) where += fmt::format(", which {} ranks share", demand.devices);
  throw OutOfMemory(where, demand.needed, demand.released + free_bytes);
}

std::string line_of(const MemoryLimit& limit) { return fmt::format("\n{}\n", limit.identity); }

/// Ranks of one host may be in the same control group or in different ones, so each limit has a sum of its own.
void check_host_limit(const Team& team, const Demands& demands, const MemoryLimit& limit,
                      const std::vector<std::string>& limits_of_ranks) {
  const auto is_bound = [&](int device) {
    const int rank = team.rank_of(device);
    return limit.shared ? limits_of_ranks[rank].find(line_of(limit)) != std::string::npos
                        : rank == team.processes().rank();
  };
  const std::string where = limit.shared ? "cpu" : fmt::format("cpu under `{}`", limit.identity);
  check(team, where, demands.sum(team.first_local(), is_bound), limit.free_bytes);
}

void check_devices(const Team& team, const Demands& demands) {
  for (int number = team.first_local(); const Device& device : team.local_devices()) {
    const SharedDemand demand = demands.sum(number++, [](int) { return true; });
    if (demand.needed <= demand.released) continue;  // asking a GPU can take a second
    check(team, device.label().substr(0, device.label().find('[')), demand, device.free_bytes());
  }
}

}  // namespace

void require_memory(const Team& team, const std::vector<std::size_t>& needed,
                    const std::vector<std::size_t>& released) {
  std::vector<Demand> local(needed.size());
  for (std::size_t i = 0; i < local.size(); ++i) local[i] = {needed[i], released.empty() ? 0 : released[i]};
  const Demands demands(team, local);
  const DeviceInfo& info = team.local_devices().front().info();
  const bool on_host = !info.has_own_memory;
  const std::vector<MemoryLimit> limits = on_host ? host_memory_limits() : std::vector<MemoryLimit>();
  std::string identities;
  for (const MemoryLimit& limit : limits) identities += line_of(limit);
  const std::vector<std::string> limits_of_ranks = team.processes().all_gather_text(identities);
  team.processes().agree([&] {
    for (const MemoryLimit& limit : limits) check_host_limit(team, demands, limit, limits_of_ranks);
    if (!on_host) check_devices(team, demands);
  });
}

}  // namespace yoke::detail
