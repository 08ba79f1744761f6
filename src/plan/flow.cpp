#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "plan/arborescence.hpp"
#include "plan/flow.hpp"

namespace yoke::detail {
namespace {

/// A toll for each hop that is too small to affect prices, but makes the shorter of two equally cheap paths win.
constexpr double tie_toll = 1e-14;

std::vector<Arc> path_to(int device, const std::vector<int>& parents) {
  std::vector<Arc> arcs;
  for (; parents[device] >= 0; device = parents[device]) arcs.push_back({parents[device], device});
  std::ranges::reverse(arcs);
  return arcs;
}

std::vector<Arc> tree_from(int root, const std::vector<int>& parents) {
  std::vector<Arc> arcs;
  for (std::size_t done = 0; done + 1 < parents.size() && done <= arcs.size(); ++done) {
    const int from = done == 0 ? root : arcs[done - 1].to;
    for (int to = 0; to < std::ssize(parents); ++to) {
      if (parents[to] == from) arcs.push_back({from, to});
    }
  }
  return arcs;
}

}  // namespace

FlowProblem::FlowProblem(const Network& network, CollectiveKind kind, int root, bool with_direct)
    : network_(network), is_broadcast_(kind == CollectiveKind::broadcast), with_direct_(with_direct) {
  for (const PlanRoute& route : direct_plan(kind, network.size(), root).routes) {
    if (route.stops.size() == 1) continue;
    if (direct_.empty() || !is_broadcast_) direct_.push_back({demands(), {}});
    direct_.back().arcs.push_back({route.stops[0], route.stops[1]});
    if (sources_.empty() || sources_.back() != route.stops[0]) sources_.push_back(route.stops[0]);
  }
}

bool FlowProblem::allows(int source, Arc arc) const {
  const bool fabric = network_.hop(arc.from, arc.to).fabric;
  if (network_.joined(source, arc.to)) return fabric && network_.joined(source, arc.from);
  return fabric || !network_.joined(arc.from, arc.to);
}

bool FlowProblem::allows(const Flow& flow) const {
  return std::ranges::all_of(flow, [&](const Share& share) {
    const std::vector<Arc>& arcs = share.course.arcs;
    return std::ranges::all_of(arcs, [&](Arc arc) { return allows(arcs.front().from, arc); });
  });
}

Flow FlowProblem::direct() const {
  Flow flow;
  for (const Course& course : direct_) flow.push_back({course});
  return flow;
}

std::vector<Flow> FlowProblem::guesses() const {
  std::vector<Flow> flows{direct()};
  const auto is_staged = [&](Arc arc) { return network_.hop(arc.from, arc.to).staged; };
  if (is_broadcast_ && std::ranges::any_of(direct_.front().arcs, is_staged)) {
    // Staged copies overlap best where each port has one partner, so the devices form a chain.
    std::vector<Arc> chain = direct_.front().arcs;
    for (std::size_t link = 1; link < chain.size(); ++link) chain[link].from = chain[link - 1].to;
    flows.push_back({{{0, chain}}});
  } else if (is_broadcast_) {  // each device passes its own part to all the others
    const int root = sources_.front();
    flows.emplace_back();
    for (const Arc first : direct_.front().arcs) {
      std::vector<int> parents(network_.size(), first.to);
      parents[first.to] = root;
      parents[root] = -1;
      flows.back().push_back({{0, tree_from(root, parents)}, 1.0 / (network_.size() - 1)});
    }
  }
  std::erase_if(flows, [&](const Flow& flow) { return !allows(flow); });
  return flows;
}

double FlowProblem::price(Arc arc, const Prices& prices) const {
  const Hop& hop = network_.hop(arc.from, arc.to);
  double sum = 0;
  for (const int resource : hop.resources) sum += prices[resource];
  return sum / hop.lanes;
}

double FlowProblem::price(const Course& course, const Prices& prices) const {
  double sum = 0;
  for (const Arc arc : course.arcs) sum += price(arc, prices);
  return sum;
}

// Dijkstra's algorithm for paths. A broadcast pays for an arc only once, which makes it Prim's.
std::vector<int> FlowProblem::grow_tree(int source, const Prices& prices, double toll) const {
  const int size = network_.size();
  std::vector<int> parents(size, -1);
  std::vector<int> depths(size);
  std::vector<double> offers(size, std::numeric_limits<double>::infinity());
  std::vector<int> waiting(size);
  std::iota(waiting.begin(), waiting.end(), 0);
  offers[source] = 0;
  while (!waiting.empty()) {
    const auto nearest = std::ranges::min_element(waiting, {}, [&](int device) { return offers[device]; });
    const int from = *nearest;
    waiting.erase(nearest);
    const double base = toll + (is_broadcast_ ? toll * depths[from] : offers[from]);
    for (const int to : waiting) {
      if (base >= offers[to] || !allows(source, {from, to})) continue;
      if (const double offer = base + price(Arc{from, to}, prices); offer < offers[to]) {
        offers[to] = offer;
        parents[to] = from;
        depths[to] = depths[from] + 1;
      }
    }
  }
  return parents;
}

std::vector<int> FlowProblem::cheapest_tree(int source, const Prices& prices) const {
  std::vector<PricedArc> arcs;
  for (int from = 0; from < network_.size(); ++from) {
    for (int to = 0; to < network_.size(); ++to) {
      if (from != to && allows(source, {from, to})) arcs.push_back({from, to, price(Arc{from, to}, prices)});
    }
  }
  std::vector<int> parents(network_.size(), -1);
  for (const int arc : cheapest_arborescence(network_.size(), source, arcs)) parents[arcs[arc].to] = arcs[arc].from;
  return parents;
}

std::vector<Course> FlowProblem::cheapest(int source, const Prices& prices, double toll) const {
  const std::vector<int> parents =
      is_broadcast_ && toll == 0 ? cheapest_tree(source, prices) : grow_tree(source, prices, std::max(toll, tie_toll));
  const auto charge = [&](const Course& course) { return price(course, prices) + (toll * length(course)); };
  const auto source_of = [](const Course& course) { return course.arcs.front().from; };
  std::vector<Course> courses;
  for (const Course& direct : std::ranges::equal_range(direct_, source, {}, source_of)) {
    Course found{direct.demand, is_broadcast_ ? tree_from(source, parents) : path_to(direct.arcs.back().to, parents)};
    if (with_direct_ && charge(direct) <= charge(found)) found = direct;
    courses.push_back(std::move(found));
  }
  return courses;
}

double FlowProblem::lower_bound(const Prices& prices) const {
  double sum = 0;
  for (const int source : sources_) {
    for (const Course& course : cheapest(source, prices, 0)) sum += price(course, prices);
  }
  return sum / std::accumulate(prices.begin(), prices.end(), 0.0);
}

int FlowProblem::length(const Course& course) const {
  if (!is_broadcast_) return static_cast<int>(course.arcs.size());
  std::vector<int> depths(network_.size());
  for (const Arc arc : course.arcs) depths[arc.to] = depths[arc.from] + 1;
  return std::accumulate(depths.begin(), depths.end(), 0);
}

void FlowProblem::add_load(const Course& course, double part, std::span<double> loads) const {
  for (const Arc arc : course.arcs) {
    const Hop& hop = network_.hop(arc.from, arc.to);
    for (const int resource : hop.resources) loads[resource] += part / hop.lanes;
  }
}

std::vector<double> FlowProblem::loads(const Flow& flow) const {
  std::vector<double> sums(resources());
  for (const auto& [course, part] : flow) add_load(course, part, sums);
  return sums;
}

double FlowProblem::cost(const Flow& flow) const { return std::ranges::max(loads(flow)); }

Solution spread(const FlowProblem& problem) {
  constexpr int rounds = 24;
  constexpr double steepness = 12;  // of a resource's price, as its load nears that of the busiest
  std::vector<double> loads(problem.resources());
  Prices prices(loads.size(), 1);
  std::map<Course, int> uses;
  Solution solution;
  for (int round = 0; round < rounds; ++round) {
    for (const int source : problem.sources()) {
      for (const Course& course : problem.cheapest(source, prices, problem.is_broadcast() ? 1e-4 : 0)) {
        problem.add_load(course, 1, loads);
        ++uses[course];
      }
      const double most = std::ranges::max(loads);
      std::ranges::transform(loads, prices.begin(),
                             [&](double load) { return std::exp(steepness * (load / most - 1)); });
    }
    solution.lower_bound = std::max(solution.lower_bound, problem.lower_bound(prices));
  }
  for (const auto& [course, count] : uses) solution.flow.push_back({course, static_cast<double>(count) / rounds});
  return solution;
}

}  // namespace yoke::detail
