#pragma once

// Floating regions are connected sets of unknowns that touch no fixed value. Without screening, the equation determines
// u there only up to a constant, and has a solution only if the region's sources sum to zero.

#include <vector>

#include "solve/plan/problem.hpp"

namespace yoke::detail::solve {

/// Unknowns that follow each other along x.
struct Run {
  Index<3> first;
  std::int64_t length = 0;
  std::int32_t region = 0;
  std::int32_t anchored = 0;  ///< 1 if any of them touches a fixed value
};

struct Regions {
  struct Region {
    Index<3> first;  ///< its first cell in C order, by which the regions are sorted
    std::int64_t cells = 0;
  };

  std::vector<Region> regions;
  std::vector<Run> runs;  ///< the runs in those regions
};

/// `runs` hold every unknown once, in any order.
Regions floating_regions(const Problem& problem, std::vector<Run> runs);
/// The whole grid as one region.
Regions one_region(const Index<3>& size);

}  // namespace yoke::detail::solve
