#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/core.h>
#include <fmt/format.h>

#include <yoke/core/version.hpp>
#include <yoke/runtime/discover.hpp>
#include <yoke/tune/tuner.hpp>

#include "comm/team_impl.hpp"
#include "runtime/backend.hpp"
#include "runtime/host.hpp"
#include "runtime/numa.hpp"
#include "tune/key.hpp"
#include "tune/versions.hpp"

namespace yoke {
namespace detail {
namespace {

/// Run-length encodes the items, as in "a x3, b". That keeps the key of a large, regular machine short.
std::string as_runs(const std::vector<std::string>& items) {
  std::vector<std::string> runs;
  for (auto first = items.begin(); first != items.end();) {
    const auto end = std::find_if(first, items.end(), [&](const std::string& item) { return item != *first; });
    runs.push_back(end - first > 1 ? fmt::format("{} x{}", *first, end - first) : *first);
    first = end;
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

void add_software(std::vector<KeyPart>& key, const Team& team) {
  const std::vector<const Model*> usable = tunable_models(team);  // first, because it loads their libraries
  const auto add = [&](const char* name, bool used, const auto& version_here) {
    key.push_back({name, used ? as_runs(team.processes().all_gather_text(version_here())) : "not used"});
  };
  const auto carries = [&](std::string_view name) { return std::ranges::count(usable, name, &Model::transport) > 0; };
  key.push_back({"yoke", std::string(version())});
  const Device& device = team.local_devices().front();
  add("driver", !device.info().runs_host_code, [&] { return device.impl().driver(); });
  add("MPI", team.processes().size() > 1, mpi_version);
  add("NCCL", carries("nccl"), nccl_version);
  add("NVSHMEM", carries("nvshmem"), nvshmem_version);
  std::vector<std::string> names;
  std::ranges::transform(usable, std::back_inserter(names),
                         [](const Model* model) { return std::string(model->name); });
  key.push_back({"models", as_runs(names)});
}

std::string describe(const DeviceInfo& device) {
  // The CPU has no address, nor has a simulated device unless its file gives one.
  return fmt::format("{} at {}, partition {}/{}, {} processors, NUMA node {}", device.name,
                     device.pci_address.empty() ? device.label : device.pci_address, device.partition,
                     device.partitions, device.processors, device.numa_node);
}

/// Describes a local device's links to every device of the team. For a link to another process, only the modelled
/// bandwidth is known.
std::string links_from(const Team& team, const Machine& wiring, int local) {
  std::vector<std::string> links;
  for (int to = 0; to < team.size(); ++to) {
    links.push_back(fmt::format("{:g} GB/s", team.link_bandwidths()[team.first_local() + local][to] * 1e-9));
    const int other = to - team.first_local();
    if (other == local) {
      links.back() = "itself";
    } else if (other >= 0 && other < wiring.size()) {
      const Link& link = wiring.link(local, other);
      links.back() += fmt::format(" {}{}{}", wiring.switched() && is_fabric(link.kind) ? "switched " : "",
                                  to_string(link.kind), link.peer_access ? "" : " without peer access");
    }
  }
  return as_runs(links);
}

void add_devices(std::vector<KeyPart>& key, const Team& team) {
  static_cast<void>(team.link_bandwidths());  // collective the first time
  std::optional<Machine> wiring;
  team.processes().agree([&] { wiring = discover_machine(team.local_devices()); });
  int device = 0;
  for (int local = 0; local < wiring->size(); ++local) {
    const std::string mine =
        fmt::format("{}; links: {}", describe(team.local_devices()[local].info()), links_from(team, *wiring, local));
    for (std::string& text : team.processes().all_gather_text(mine))
      key.push_back({fmt::format("device {}", device++), std::move(text)});
  }
}

void add_ranks(std::vector<KeyPart>& key, ProcessGroup& group) {
  std::vector<std::string> seen;
  std::vector<std::string> nodes;
  for (const std::string& host : group.all_gather_text(host_name())) {
    const auto node = std::ranges::find(seen, host) - seen.begin();
    if (node == std::ssize(seen)) seen.push_back(host);
    nodes.push_back(fmt::format("node {}", node));
  }
  key.push_back({"ranks", as_runs(nodes)});
  const int bound = numa_node_of_cpus(allowed_cpus());
  key.push_back({"NUMA binding", as_runs(group.all_gather_text(bound < 0 ? "none" : fmt::format("node {}", bound)))});
}

}  // namespace

std::vector<KeyPart> machine_key(const Team& team) {
  std::vector<KeyPart> key;
  add_software(key, team);
  add_devices(key, team);
  add_ranks(key, team.processes());
  return key;
}

std::vector<DeviceVariable> device_variables(ProcessGroup& group) {
  constexpr std::array names{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK",
                             "ONEAPI_DEVICE_SELECTOR"};
  std::vector<DeviceVariable> variables;
  for (const char* name : names) {
    const char* value = std::getenv(name);
    int rank = 0;
    // The "=" distinguishes an empty value from an unset variable.
    for (const std::string& text : group.all_gather_text(value != nullptr ? fmt::format("={}", value) : ""))
      variables.push_back({rank++, name, text.empty() ? std::nullopt : std::optional(text.substr(1))});
  }
  return variables;
}

}  // namespace detail

std::vector<const Model*> tunable_models(const Team& team, const ModelFlags& flags) {
  const bool several = team.processes().size() > 1;
  std::vector<const Model*> usable;
  for (const Model& model : models()) {
    if ((model.driver == Driver::process_per_device) != several) continue;
    // One device exchanges nothing, so only graphs make a difference.
    if (team.size() == 1 && !model.one_device && !model.graphs) continue;
    if (detail::is_opt_in(*team.impl().members, model, flags)) continue;
    if (team.obstacle(model, flags).empty()) usable.push_back(&model);
  }
  return usable;
}

}  // namespace yoke
