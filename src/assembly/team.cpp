#include <algorithm>
#include <utility>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/topology/machine.hpp>

#include "assembly/teams.hpp"
#include "comm/one_process.hpp"
#include "comm/team_impl.hpp"
#include "runtime/host.hpp"
#include "transports/copy/copy.hpp"
#include "transports/managed/managed.hpp"
#include "transports/mpi/mpi.hpp"
#include "transports/nccl/nccl.hpp"
#include "transports/nvshmem/nvshmem.hpp"
#include "transports/peer_store/peer_store.hpp"
#include "transports/vmm/vmm.hpp"

namespace yoke {
namespace detail {
namespace {

Bandwidths model_bandwidths(Members& members) {
  Bandwidths all(members.size());
  for (int from = 0; from < members.size(); ++from) {
    for (const Member& to : members.all) {
      const bool same = to.host == members.all[from].host && to.uuid == members.all[from].uuid;
      all[from].push_back(1e9 * (same ? Link{.kind = LinkKind::local} : Link::pcie(true)).gb_per_second());
    }
  }
  return all;
}

}  // namespace

Team assemble_team(std::vector<Device> local, std::shared_ptr<ProcessGroup> group) {
  auto team = std::make_shared<TeamImpl>();
  team->members = std::make_shared<Members>(std::move(local), std::move(group));
  team->kinds = {copy_transport(), peer_store_transport(), managed_transport(), mpi_transport(),
                 nccl_transport(), nvshmem_transport(),    vmm_transport()};
  team->model_bandwidths = model_bandwidths;
  return Team(team);
}

Team assemble_ranks(std::string_view choice, std::shared_ptr<ProcessGroup> group) {
  std::vector<Device> mine;
  group->collectively("choosing devices", [&] {
    const std::vector<std::string> hosts = group->all_gather_text(host_name());
    const auto own = hosts.begin() + group->rank();
    const auto rank_on_host = static_cast<std::size_t>(std::count(hosts.begin(), own, *own));
    group->agree([&] {
      const std::vector<Device> visible = devices(choice);
      mine = {visible[rank_on_host % visible.size()]};
    });
  });
  return assemble_team(std::move(mine), std::move(group));
}

}  // namespace detail

Team all_devices(std::string_view choice) {
  if (auto world = detail::join_launched_ranks()) return detail::assemble_ranks(choice, std::move(world));
  return make_team(devices(choice));
}

Team make_team(std::vector<Device> devices) { return detail::assemble_team(std::move(devices), detail::one_process()); }

}  // namespace yoke
