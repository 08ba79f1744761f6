#include <algorithm>
#include <cmath>
#include <numeric>

#include "plan/flow.hpp"

namespace yoke::detail {
namespace {

/// Turns the parts of a flow into whole numbers of chunks.
class Rounding {
 public:
  Rounding(const FlowProblem& problem, const Flow& flow) : problem_(problem), flow_(flow), fixed_(problem.resources()) {
    for (std::size_t first = 0, end = 0; first < flow.size(); first = end) {
      while (end < flow.size() && flow[end].course.demand == flow[first].course.demand) ++end;
      if (end - first > 1) {
        split_.emplace_back(first, end);
      } else {
        problem.add_load(flow[first].course, 1, fixed_);
      }
    }
  }

  /// The number of chunks for each share, by the largest-remainder method within each demand.
  [[nodiscard]] std::vector<int> counts(int chunks) const {
    std::vector<int> counts(flow_.size(), chunks);
    std::vector<std::pair<double, std::size_t>> losses;
    for (const auto& [first, end] : split_) {
      int left = chunks;
      losses.clear();
      for (std::size_t share = first; share < end; ++share) {
        const double exact = flow_[share].part * chunks;
        left -= counts[share] = std::min(static_cast<int>(exact), left);
        losses.emplace_back(exact - counts[share], share);
      }
      std::ranges::sort(losses, std::greater{});
      for (int extra = 0; extra < left; ++extra) ++counts[losses[extra % losses.size()].second];
    }
    return counts;
  }

  [[nodiscard]] double cost(int chunks) const {
    const std::vector<int> whole = counts(chunks);
    std::vector<double> loads = fixed_;
    for (const auto& [first, end] : split_) {
      for (std::size_t share = first; share < end; ++share) {
        problem_.add_load(flow_[share].course, static_cast<double>(whole[share]) / chunks, loads);
      }
    }
    return std::ranges::max(loads);
  }

 private:
  const FlowProblem& problem_;
  const Flow& flow_;
  std::vector<double> fixed_;                               ///< the loads of demands that take one course
  std::vector<std::pair<std::size_t, std::size_t>> split_;  ///< the range of shares of each other demand
};

/// Chooses how many chunks to cut messages into. A route's chunks move in one copy, so many chunks cost nothing at run
/// time. They only lengthen a broadcast's plan file.
int choose_chunks(const Rounding& rounding, double flow_cost) {
  constexpr int most_for_exact = 720;
  constexpr int most = 4096;
  constexpr double exact = 1 + 1e-9;
  constexpr double close = 1.002;
  int best = 1;
  double best_cost = INFINITY;
  for (int chunks = 1; chunks <= most_for_exact || (chunks <= most && best_cost > close * flow_cost); ++chunks) {
    const double cost = rounding.cost(chunks);
    if (cost <= exact * flow_cost) return chunks;
    if (cost >= best_cost || best_cost <= close * flow_cost) continue;
    best = chunks;
    best_cost = cost;
  }
  return best;
}

void add_routes(const Course& course, bool to_every_stop, int first_chunk, int chunks, CollectivePlan& plan) {
  std::vector<std::vector<int>> stops(plan.devices);
  stops[course.arcs.front().from] = {course.arcs.front().from};
  for (const Arc& arc : course.arcs) {
    (stops[arc.to] = stops[arc.from]).push_back(arc.to);
    if (to_every_stop || &arc == &course.arcs.back()) plan.routes.push_back({stops[arc.to], first_chunk, chunks});
  }
}

}  // namespace

void cut_into_chunks(const FlowProblem& problem, const Flow& flow, CollectivePlan& plan) {
  const Rounding rounding(problem, flow);
  plan.chunks = choose_chunks(rounding, problem.cost(flow));
  std::erase_if(plan.routes, [](const PlanRoute& route) { return route.stops.size() > 1; });
  for (PlanRoute& route : plan.routes) route.chunks = plan.chunks;

  // A message that is too small to cut follows the route of its last chunk, so the shortest course comes last.
  std::vector<std::size_t> order(flow.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t share) {
    return std::pair(flow[share].course.demand, -problem.length(flow[share].course));
  });
  const std::vector<int> counts = rounding.counts(plan.chunks);
  int first_chunk = 0;
  for (const std::size_t share : order) {
    if (counts[share] > 0) add_routes(flow[share].course, problem.is_broadcast(), first_chunk, counts[share], plan);
    first_chunk = (first_chunk + counts[share]) % plan.chunks;
  }
  std::ranges::stable_sort(plan.routes, {},
                           [](const PlanRoute& route) { return std::pair(route.stops.front(), route.stops.back()); });
}

}  // namespace yoke::detail
