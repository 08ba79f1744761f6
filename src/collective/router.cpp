#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/plan/planner.hpp>
#include <yoke/runtime/discover.hpp>

#include "collective/router.hpp"
#include "comm/team_impl.hpp"

namespace yoke::detail {

Router::Router(const Team& team, const std::vector<CollectivePlan>& plans)
    : team_(team),
      machine_(discover_machine(team.local_devices())),
      network_(machine_),
      pools_(team.local_devices().begin(), team.local_devices().end()) {
  for (const CollectivePlan& plan : plans) {
    validate(plan, machine_);
    if (!given_.emplace(Key{plan.kind, plan.kind == CollectiveKind::all_to_all ? 0 : plan.root}, plan).second) {
      throw InputError(fmt::format("two plans were given for the same {}", to_string(plan.kind)));
    }
  }
}

const Routing& Router::routing(CollectiveKind kind, int root) {
  const Key key{kind, root};
  while (!routings_.contains(key)) {
    const bool given = given_.contains(key);
    const CollectivePlan plan = given ? given_.at(key) : plan_collective(machine_, kind, root).plan;
    if (connect(plan, given)) routings_[key] = {plan.chunks, strands_of(plan)};
  }
  return routings_.at(key);
}

bool Router::connect(const CollectivePlan& plan, bool given) {
  bool sound = true;
  for (const auto& [hop, messages] : messages_by_hop(plan)) {
    const auto [from, to] = hop;
    if (!machine_.link(from, to).peer_access) continue;
    const std::string fault = team_.impl().members->links.connect({from, to}, Mechanism::copy, pools_[to]);
    if (fault.empty()) continue;
    notice(fault + (given ? "; that direction is staged through the host" : "; collectives go round that link"));
    machine_.link(from, to).peer_access = sound = false;
    network_ = Network(machine_);
  }
  return sound;
}

}  // namespace yoke::detail
