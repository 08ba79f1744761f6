#pragma once

// Solves the coarsest level where k is constant, by the fast diagonalisation of Lynch, Rice and Thomas. The matrix is a
// sum of one matrix for each axis, so the tensor products of their eigenvectors diagonalise it. On a small grid that is
// faster than further levels, which would each take a dozen launches.

#include "solve/plan/coarse_plan.hpp"
#include "solve/plan/levels.hpp"

namespace yoke::detail::solve {

inline constexpr Coarsest largest_separable{.cells = 4096, .length = 64};

/// Where no side is fixed, the plan's solution has zero mean. The solver sets the mean separately.
CoarsePlan plan_separable(const Problem& problem, const LevelShape& shape);

}  // namespace yoke::detail::solve
