#pragma once

#include <vector>

namespace yoke::detail {

struct PricedArc {
  int from = 0;
  int to = 0;
  double price = 0;
};

/// The indexes of the cheapest set of arcs that leads from `root` to every node. Every node must be reachable.
std::vector<int> cheapest_arborescence(int nodes, int root, const std::vector<PricedArc>& arcs);

}  // namespace yoke::detail
