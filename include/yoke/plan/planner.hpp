#pragma once

// Loads and costs are times, in units of one message over one NVLink lane: see `lane_gb_per_second`.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/plan/collective_plan.hpp>
#include <yoke/topology/machine.hpp>

namespace yoke {

enum class PlanMethod : std::uint8_t {
  linear_program,  ///< optimal; without Clp, `shortest_paths` is used, with a notice if that may matter
  shortest_paths,  ///< spreads the messages over the shortest paths by a measure of congestion
};

struct PlanResult {
  CollectivePlan plan;
  double cost = 0;         ///< never above that of the direct plan
  double lower_bound = 0;  ///< proven: no plan under the planner's rules costs less
  PlanMethod method = PlanMethod::linear_program;
};

/// The cheapest plan that the method finds. Devices that a fabric joins, over any number of hops, use only the fabric,
/// unless direct copies would be cheaper. Throws InputError for a root that does not exist, or too many devices.
PlanResult plan_collective(const Machine& machine, CollectiveKind kind, int root = 0,
                           PlanMethod method = PlanMethod::linear_program);

/// How long a plan keeps one direction of a link or port busy.
struct LinkLoad {
  std::string name;  ///< such as "link 0 > 4" or "PCIe port 2 out"
  double messages = 0;
  double load = 0;
};

/// The links and ports that the plan uses, the busiest first. Validates it.
std::vector<LinkLoad> link_loads(const CollectivePlan& plan, const Machine& machine);
/// The load on the busiest link or port.
double plan_cost(const CollectivePlan& plan, const Machine& machine);

/// A figure: the hops between the devices, beside the load on each link and the bound.
std::string to_svg(const CollectivePlan& plan, const Machine& machine, double lower_bound, std::string_view title);

}  // namespace yoke
