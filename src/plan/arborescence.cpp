#include <iterator>

#include "plan/arborescence.hpp"

namespace yoke::detail {

// The algorithm of Chu, Liu and Edmonds: each node takes its cheapest incoming arc, any cycles are contracted to nodes,
// and the smaller graph is solved recursively.
std::vector<int> cheapest_arborescence(int nodes, int root, const std::vector<PricedArc>& arcs) {
  std::vector<int> way_in(nodes, -1);
  for (int index = 0; index < std::ssize(arcs); ++index) {
    const auto& [from, to, price] = arcs[index];
    if (to != root && (way_in[to] < 0 || price < arcs[way_in[to]].price)) way_in[to] = index;
  }

  std::vector<int> shrunk(nodes, -1);
  std::vector<int> walked_from(nodes, -1);
  int shrunk_nodes = 0;
  for (int start = 0; start < nodes; ++start) {
    int node = start;
    for (; node != root && walked_from[node] < 0; node = arcs[way_in[node]].from) walked_from[node] = start;
    if (node == root || walked_from[node] != start) continue;
    for (; shrunk[node] < 0; node = arcs[way_in[node]].from) shrunk[node] = shrunk_nodes;
    ++shrunk_nodes;
  }

  if (shrunk_nodes > 0) {
    for (int& node : shrunk) node = node < 0 ? shrunk_nodes++ : node;
    std::vector<PricedArc> between;
    std::vector<int> origins;
    for (int index = 0; index < std::ssize(arcs); ++index) {
      const auto& [from, to, price] = arcs[index];
      if (to == root || shrunk[from] == shrunk[to]) continue;
      between.push_back({shrunk[from], shrunk[to], price - arcs[way_in[to]].price});
      origins.push_back(index);
    }
    for (const int chosen : cheapest_arborescence(shrunk_nodes, shrunk[root], between)) {
      way_in[arcs[origins[chosen]].to] = origins[chosen];
    }
  }
  way_in.erase(way_in.begin() + root);
  return way_in;
}

}  // namespace yoke::detail
