#pragma once

// A collective as a flow problem. Each demand is one message, which is divided among courses so as to minimise the load
// on the busiest resource.
//
// Lower bounds come from duality. Take any prices on the resources that add up to 1. A flow's total price is then a
// weighted mean of its loads, and so at most its largest load. No flow has a lower total price than the cheapest course
// for each demand, so the price of those courses is a lower bound on the cost of every flow.

#include <compare>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <yoke/plan/collective_plan.hpp>

#include "plan/network.hpp"

namespace yoke::detail {

struct Arc {
  int from = 0;
  int to = 0;

  friend auto operator<=>(const Arc&, const Arc&) = default;
};

/// One way to meet a demand: a path, or for a broadcast a tree. Arcs are in the order of their depth.
struct Course {
  int demand = 0;
  std::vector<Arc> arcs;

  friend auto operator<=>(const Course&, const Course&) = default;
};

struct Share {
  Course course;
  double part = 1;
};

/// A demand's shares are adjacent, and add up to 1.
using Flow = std::vector<Share>;
/// A price for each resource.
using Prices = std::vector<double>;

class FlowProblem {
 public:
  /// `with_direct` also allows a demand's direct copies where those bypass the fabric.
  FlowProblem(const Network& network, CollectiveKind kind, int root, bool with_direct);

  [[nodiscard]] int demands() const { return static_cast<int>(direct_.size()); }
  [[nodiscard]] int resources() const { return static_cast<int>(network_.resources().size()); }
  [[nodiscard]] const std::vector<int>& sources() const { return sources_; }
  [[nodiscard]] bool is_broadcast() const { return is_broadcast_; }

  [[nodiscard]] Flow direct() const;
  /// Flows that are optimal on regular machines, and need no search.
  [[nodiscard]] std::vector<Flow> guesses() const;
  /// For each of a source's demands, the course that minimises its price plus `toll` times its length. For a broadcast
  /// with a toll, the tree is a heuristic, and may not be the cheapest.
  [[nodiscard]] std::vector<Course> cheapest(int source, const Prices& prices, double toll) const;
  [[nodiscard]] double lower_bound(const Prices& prices) const;

  /// A path's hops, or the sum of the depths of a tree's devices.
  [[nodiscard]] int length(const Course& course) const;
  [[nodiscard]] double price(const Course& course, const Prices& prices) const;
  void add_load(const Course& course, double part, std::span<double> loads) const;
  [[nodiscard]] std::vector<double> loads(const Flow& flow) const;
  [[nodiscard]] double cost(const Flow& flow) const;

 private:
  [[nodiscard]] bool allows(int source, Arc arc) const;
  [[nodiscard]] bool allows(const Flow& flow) const;
  [[nodiscard]] double price(Arc arc, const Prices& prices) const;
  [[nodiscard]] std::vector<int> grow_tree(int source, const Prices& prices, double toll) const;
  [[nodiscard]] std::vector<int> cheapest_tree(int source, const Prices& prices) const;

  const Network& network_;
  bool is_broadcast_;
  bool with_direct_;
  std::vector<Course> direct_;  ///< for each demand, in the order of their sources
  std::vector<int> sources_;
};

struct Solution {
  Flow flow;
  double lower_bound = 0;
};

/// Routes every demand many times, each time by the paths that the earlier ones have congested least.
Solution spread(const FlowProblem& problem);

/// Why `optimise` is unavailable, or "".
std::string_view optimiser_obstacle();
/// The solver's work limit, in pivots times matrix entries, which is a few seconds. A limit is needed because, where
/// few devices are neighbours, the time to the optimum grows with about the sixth power of their number.
inline constexpr std::int64_t most_solver_work = 2'000'000'000;
/// The optimal flow with the shortest courses, by column generation from those of `start`; or the best so far, once
/// `work` is spent.
Solution optimise(const FlowProblem& problem, const Solution& start, std::int64_t work = most_solver_work);

/// Rounds the flow to the fewest chunks that keep its cost, and replaces the routes of `plan`, a direct plan, by
/// theirs.
void cut_into_chunks(const FlowProblem& problem, const Flow& flow, CollectivePlan& plan);

}  // namespace yoke::detail
