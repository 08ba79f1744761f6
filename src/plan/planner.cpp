#include <algorithm>

#include <yoke/core/notice.hpp>
#include <yoke/plan/planner.hpp>

#include "plan/flow.hpp"
#include "plan/strands.hpp"

namespace yoke {
namespace {

using detail::Flow;
using detail::FlowProblem;
using detail::Solution;

constexpr double same_cost = 1 + 1e-8;

/// The lower bound from equal prices on a flow's busiest resources. It equals the cost if no route can relieve them.
double bottleneck_bound(const FlowProblem& problem, const Flow& flow) {
  detail::Prices prices = problem.loads(flow);
  const double cost = std::ranges::max(prices);
  for (double& price : prices) price = price * same_cost >= cost ? 1 : 0;
  return problem.lower_bound(prices);
}

Solution solve(const FlowProblem& problem, PlanMethod method) {
  const std::vector<Flow> guesses = problem.guesses();
  double bound = 0;
  for (const Flow& guess : guesses) {
    bound = std::max(bound, bottleneck_bound(problem, guess));
    if (problem.cost(guess) <= bound * same_cost) return {guess, bound};
  }
  Solution solution = spread(problem);
  solution.lower_bound = std::max({bound, solution.lower_bound, bottleneck_bound(problem, solution.flow)});
  if (method == PlanMethod::linear_program) solution = optimise(problem, solution);
  for (const Flow& guess : guesses) {
    if (problem.cost(guess) <= problem.cost(solution.flow) * same_cost) solution.flow = guess;
  }
  return solution;
}

}  // namespace

PlanResult plan_collective(const Machine& machine, CollectiveKind kind, int root, PlanMethod method) {
  const CollectivePlan direct = direct_plan(kind, machine.size(), root);
  PlanResult result{.plan = direct, .method = method};
  if (machine.size() == 1) return result;
  if (!detail::optimiser_obstacle().empty()) result.method = PlanMethod::shortest_paths;

  const detail::Network network(machine);
  const FlowProblem problem(network, kind, root, /*with_direct=*/false);
  const double direct_cost = problem.cost(problem.direct());
  Solution solution = solve(problem, result.method);
  if (problem.cost(solution.flow) > direct_cost * same_cost) {  // the fabric is long and thin
    solution = solve(FlowProblem(network, kind, root, /*with_direct=*/true), result.method);
  }
  cut_into_chunks(problem, solution.flow, result.plan);
  result.cost = plan_cost(result.plan, machine);
  if (const double most = plan_cost(direct, machine); result.cost > most) {
    result.plan = direct;
    result.cost = most;
  }
  const bool optimal = result.cost <= solution.lower_bound * same_cost;
  result.lower_bound = optimal ? result.cost : solution.lower_bound;
  if (!optimal && result.method != method) {
    notice(std::string(detail::optimiser_obstacle()) + ", so this collective follows shortest paths and may be slower");
  }
  return result;
}

std::vector<LinkLoad> link_loads(const CollectivePlan& plan, const Machine& machine) {
  validate(plan, machine);
  const detail::Network network(machine);
  std::vector<LinkLoad> loads;
  for (const detail::Resource& resource : network.resources()) loads.push_back({resource.name()});
  for (const auto& [arc, messages] : detail::messages_by_hop(plan)) {
    const detail::Hop& hop = network.hop(arc.first, arc.second);
    for (const int resource : hop.resources) {
      loads[resource].messages += messages;
      loads[resource].load += messages / hop.lanes;
    }
  }
  std::erase_if(loads, [](const LinkLoad& link) { return link.messages == 0; });
  // As floats, so that rounding does not shuffle equal loads.
  std::ranges::stable_sort(loads, std::greater{}, [](const LinkLoad& link) { return static_cast<float>(link.load); });
  return loads;
}

double plan_cost(const CollectivePlan& plan, const Machine& machine) {
  double cost = 0;
  for (const LinkLoad& link : link_loads(plan, machine)) cost = std::max(cost, link.load);
  return cost;
}

}  // namespace yoke
