#pragma once

// Solves the coarsest level where k varies. A small level is inverted. A larger one uses algebraic multigrid by
// smoothed aggregation, whose coarse unknowns follow the conductors, whereas a coarser grid would merge them.

#include "solve/plan/coarse_plan.hpp"
#include "solve/plan/network.hpp"

namespace yoke::detail::solve {

inline constexpr int most_inverted_rows = 256;

CoarsePlan plan_algebraic(const Network& network);

}  // namespace yoke::detail::solve
