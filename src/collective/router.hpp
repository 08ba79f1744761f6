#pragma once

#include <map>
#include <utility>
#include <vector>

#include <yoke/comm/team.hpp>
#include <yoke/plan/collective_plan.hpp>
#include <yoke/runtime/memory.hpp>

#include "plan/schedule.hpp"

namespace yoke::detail {

/// Finds the plans of a team in one process, over links that have been seen to work.
class Router {
 public:
  /// Throws InputError if a plan does not suit the team's wiring.
  Router(const Team& team, const std::vector<CollectivePlan>& plans);

  /// The first time, plans, checks each link that the plan uses, and plans again without those that fail. Senders can
  /// then reach their receivers' pools, on all hops that the network does not mark as staged.
  const Routing& routing(CollectiveKind kind, int root);

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] const MemoryPool& pool(int device) const { return pools_[device]; }

 private:
  using Key = std::pair<CollectiveKind, int>;

  /// False if a link failed.
  bool connect(const CollectivePlan& plan, bool given);

  Team team_;
  Machine machine_;  ///< links that have failed have no peer access
  Network network_;
  std::vector<MemoryPool> pools_;
  std::map<Key, CollectivePlan> given_;
  std::map<Key, Routing> routings_;
};

}  // namespace yoke::detail
