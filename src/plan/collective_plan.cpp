#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/plan/collective_plan.hpp>

#include "plan/network.hpp"
#include "plan/strands.hpp"

namespace yoke {
namespace {

bool has_message(const CollectivePlan& plan, int from, int to) {
  return plan.kind == CollectiveKind::all_to_all || (plan.kind == CollectiveKind::gather ? to : from) == plan.root;
}

void check_route(const CollectivePlan& plan, std::size_t index) {
  const auto& [stops, first_chunk, chunks] = plan.routes[index];
  const auto refuse = [&](const std::string& what) { throw InputError(fmt::format("route {} {}", index, what)); };
  if (stops.empty()) refuse("is empty");
  for (const int stop : stops) {
    if (stop >= 0 && stop < plan.devices) continue;
    refuse(fmt::format("visits device {}, but the plan is for devices 0 to {}", stop, plan.devices - 1));
  }
  if (std::ranges::adjacent_find(stops) != stops.end()) refuse("has a hop from a device to itself");
  if (!has_message(plan, stops.front(), stops.back())) {
    refuse(fmt::format("goes from {} to {}, which is no part of a {} whose root is {}", stops.front(), stops.back(),
                       to_string(plan.kind), plan.root));
  }
  if (chunks < 1 || first_chunk < 0) refuse("carries no chunk");
  if (first_chunk > plan.chunks - chunks) {
    refuse(fmt::format("takes the message from {} to {} past its {} chunks", stops.front(), stops.back(), plan.chunks));
  }
}

/// `ranges` are the first chunk and the count of each of a message's routes.
void check_message(std::vector<std::pair<int, int>>& ranges, int chunks, int from, int to) {
  std::ranges::sort(ranges);
  ranges.emplace_back(chunks, 0);
  int next = 0;
  for (const auto& [first, count] : ranges) {
    if (first != next) {
      throw InputError(fmt::format("chunk {} of the message from {} to {} is {}", std::min(first, next), from, to,
                                   first < next ? "delivered twice" : "never delivered"));
    }
    next += count;
  }
}

}  // namespace

std::string_view to_string(CollectiveKind kind) {
  constexpr std::array names{"all2all", "scatter", "gather", "broadcast"};
  return names.at(static_cast<std::size_t>(kind));
}

CollectiveKind parse_collective_kind(std::string_view name) {
  for (const CollectiveKind kind : all_collective_kinds) {
    if (to_string(kind) == name) return kind;
  }
  throw InputError(fmt::format("a plan is for all2all, scatter, gather or broadcast, not \"{:.40}\"", name));
}

CollectivePlan direct_plan(CollectiveKind kind, int devices, int root) {
  detail::check_plan_size(devices, root);
  CollectivePlan plan{.kind = kind, .devices = devices, .root = kind == CollectiveKind::all_to_all ? 0 : root};
  for (int from = 0; from < devices; ++from) {
    for (int to = 0; to < devices; ++to) {
      if (has_message(plan, from, to)) plan.routes.push_back({from == to ? std::vector{to} : std::vector{from, to}});
    }
  }
  return plan;
}

void validate(const CollectivePlan& plan) {
  detail::check_plan_size(plan.devices, plan.root);
  if (plan.chunks < 1) throw InputError(fmt::format("a message has at least one chunk, not {}", plan.chunks));
  std::map<std::pair<int, int>, std::vector<std::pair<int, int>>> ranges;
  for (std::size_t index = 0; index < plan.routes.size(); ++index) {
    check_route(plan, index);
    const PlanRoute& route = plan.routes[index];
    ranges[{route.stops.front(), route.stops.back()}].emplace_back(route.first_chunk, route.chunks);
  }
  for (int from = 0; from < plan.devices; ++from) {
    for (int to = 0; to < plan.devices; ++to) {
      if (has_message(plan, from, to)) check_message(ranges[{from, to}], plan.chunks, from, to);
    }
  }
  if (plan.kind == CollectiveKind::broadcast) detail::strands_of(plan);
}

void validate(const CollectivePlan& plan, const Machine& machine) {
  if (plan.devices != machine.size()) {
    throw InputError(
        fmt::format("the plan is for {} devices, and this machine has {}; make one for it with 'yoke plan'",
                    plan.devices, machine.size()));
  }
  validate(plan);
  const detail::Network network(machine);
  for (std::size_t index = 0; index < plan.routes.size(); ++index) {
    const std::vector<int>& stops = plan.routes[index].stops;
    const auto gap = std::ranges::adjacent_find(
        stops, [&](int from, int to) { return network.joined(from, to) && !network.hop(from, to).fabric; });
    if (stops.size() <= 2 || gap == stops.end()) continue;
    throw InputError(
        fmt::format("route {} relays over a link from {} to {}, which this machine lacks; the plan is for another "
                    "wiring or numbering, so make one with 'yoke plan'",
                    index, gap[0], gap[1]));
  }
}

}  // namespace yoke
