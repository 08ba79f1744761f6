#include <algorithm>
#include <map>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "plan/strands.hpp"

namespace yoke::detail {
namespace {

Strand path_of(const PlanRoute& route) {
  const std::vector<int>& stops = route.stops;
  Strand strand{route.first_chunk, route.chunks};
  for (int leg = 0; leg + 1 < std::ssize(stops); ++leg) {
    strand.legs.push_back({stops[leg], stops[leg + 1], leg - 1, leg + 2 == std::ssize(stops)});
  }
  if (stops.size() == 1) strand.legs.push_back({stops[0], stops[0]});
  return strand;
}

void graft(Strand& tree, const PlanRoute& route) {
  int after = -1;
  for (std::size_t stop = 1; stop < route.stops.size(); ++stop) {
    const Leg leg{route.stops[stop - 1], route.stops[stop], after};
    const auto known = std::ranges::find(tree.legs, leg.to, &Leg::to);
    after = static_cast<int>(known - tree.legs.begin());
    if (leg.to == route.stops.front() || (known != tree.legs.end() && known->from != leg.from)) {
      throw InputError(fmt::format("chunk {} of the broadcast reaches device {} twice", tree.first_chunk, leg.to));
    }
    if (known == tree.legs.end()) tree.legs.push_back(leg);
  }
}

std::vector<Strand> trees_of(const CollectivePlan& plan) {
  std::map<int, Strand> trees;  // by first chunk; no route starts or ends within one
  for (const PlanRoute& route : plan.routes) trees[route.first_chunk].first_chunk = route.first_chunk;
  for (const PlanRoute& route : plan.routes) {
    const auto end = trees.lower_bound(route.first_chunk + route.chunks);
    for (auto tree = trees.find(route.first_chunk); tree != end; ++tree) graft(tree->second, route);
  }
  std::vector<Strand> strands;
  for (auto& [first_chunk, tree] : trees) {
    if (tree.legs.empty() || (!strands.empty() && strands.back().legs == tree.legs)) continue;
    if (!strands.empty()) strands.back().chunks = first_chunk - strands.back().first_chunk;
    tree.chunks = plan.chunks - first_chunk;
    strands.push_back(std::move(tree));
  }
  strands.push_back(path_of({{plan.root}, 0, plan.chunks}));
  return strands;
}

}  // namespace

std::vector<Strand> strands_of(const CollectivePlan& plan) {
  if (plan.kind == CollectiveKind::broadcast) return trees_of(plan);
  std::vector<Strand> strands(plan.routes.size());
  std::ranges::transform(plan.routes, strands.begin(), path_of);
  return strands;
}

std::map<std::pair<int, int>, double> messages_by_hop(const CollectivePlan& plan) {
  std::map<std::pair<int, int>, double> messages;
  for (const Strand& strand : strands_of(plan)) {
    for (const Leg& leg : strand.legs) {
      if (leg.from != leg.to) messages[{leg.from, leg.to}] += strand.chunks;
    }
  }
  for (auto& [hop, chunks] : messages) chunks /= plan.chunks;
  return messages;
}

}  // namespace yoke::detail
