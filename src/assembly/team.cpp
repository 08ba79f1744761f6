#include <algorithm>
#include <cstdlib>
#include <utility>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/failure.hpp>
#include <yoke/assembly/launch.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/runtime/discover.hpp>

#include "assembly/teams.hpp"
#include "comm/one_process.hpp"
#include "comm/team_impl.hpp"
#include "runtime/host.hpp"
#include "transports/copy/copy.hpp"
#include "transports/managed/managed.hpp"
#include "transports/mpi/launcher.hpp"
#include "transports/mpi/mpi.hpp"
#include "transports/nccl/nccl.hpp"
#include "transports/nvshmem/nvshmem.hpp"
#include "transports/peer_store/peer_store.hpp"
#include "transports/vmm/vmm.hpp"

namespace yoke {
namespace detail {
namespace {

/// The model of a network: about 100 Gb/s, and slower than any link within a host.
constexpr double network_gb_per_second = 10;

/// The bandwidths from `from` to every device of the team. `from` is one of the `visible` devices, which `wiring`
/// describes.
std::vector<double> bandwidths_from(const Member& from, const Members& members, const std::vector<Device>& visible,
                                    const Machine& wiring) {
  const auto position = [&](const Member& member) {
    const auto is_it = [&](const Device& device) {
      return device.info().uuid == member.uuid && device.info().partition == member.partition;
    };
    return static_cast<int>(std::ranges::find_if(visible, is_it) - visible.begin());
  };
  const int start = position(from);
  std::vector<double> row;
  for (const Member& to : members.all) {
    const int end = position(to);
    const Link link = end < wiring.size() ? wiring.link(start, end) : Link::pcie(false);
    row.push_back(1e9 * (to.host == from.host ? link.gb_per_second() : network_gb_per_second));
  }
  return row;
}

Bandwidths model_bandwidths(Members& members, const std::vector<Device>& visible) {
  std::vector<double> mine;
  members.group->agree([&] {
    const Machine wiring = discover_machine(visible);
    for (const Member& from : std::span(members.all).subspan(members.first_local(), members.local.size())) {
      std::ranges::copy(bandwidths_from(from, members, visible, wiring), std::back_inserter(mine));
    }
  });
  const std::vector<double> all = members.group->all_gather_values<double>(mine);
  Bandwidths rows;
  for (auto row = all.begin(); row != all.end(); row += members.size()) rows.emplace_back(row, row + members.size());
  return rows;
}

/// `devices` with notices suppressed. Otherwise every rank would report which back end "auto" chose.
std::vector<Device> devices_without_notice(std::string_view choice) {
  const NoticeHandler usual = set_notice_handler([](std::string_view) {});
  const std::shared_ptr<void> restore(nullptr, [&](void*) { set_notice_handler(usual); });
  return devices(choice);
}

}  // namespace

Team assemble_team(std::vector<Device> local, std::vector<Device> visible, std::shared_ptr<ProcessGroup> group) {
  auto team = std::make_shared<TeamImpl>();
  team->members = std::make_shared<Members>(std::move(local), std::move(group));
  team->kinds = {copy_transport(), peer_store_transport(), managed_transport(), mpi_transport(),
                 nccl_transport(), nvshmem_transport(),    vmm_transport()};
  team->model_bandwidths = [visible = std::move(visible)](Members& members) {
    return model_bandwidths(members, visible);
  };
  return Team(team);
}

Team assemble_ranks(std::string_view choice, std::shared_ptr<ProcessGroup> group) {
  std::vector<Device> visible;
  std::size_t rank_on_host = 0;
  group->collectively("choosing devices", [&] {
    const std::vector<std::string> hosts = group->all_gather_text(host_name());
    const auto own = hosts.begin() + group->rank();
    rank_on_host = std::count(hosts.begin(), own, *own);
    group->agree([&] { visible = group->rank() == 0 ? devices(choice) : devices_without_notice(choice); });
  });
  // Prefer the launcher's local rank, which counts all ranks of the node. Teams on different sub-communicators then do
  // not take the same devices.
  for (const char* name : {"SLURM_LOCALID", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK"}) {
    if (const char* number = std::getenv(name))
      rank_on_host = std::max<std::size_t>(rank_on_host, std::strtoul(number, nullptr, 10));
  }
  return assemble_team({visible[rank_on_host % visible.size()]}, visible, std::move(group));
}

}  // namespace detail

Team all_devices(std::string_view choice) {
  if (auto world = detail::join_launched_ranks()) return detail::assemble_ranks(choice, std::move(world));
  return make_team(devices(choice));
}

Team make_team(const std::vector<Device>& devices) {
  return detail::assemble_team(devices, devices, detail::one_process());
}

int launched_rank() { return detail::this_launch().rank; }

bool should_report(std::string_view error) { return !detail::rank_zero_reports(error); }

}  // namespace yoke
