#pragma once

// Solves the coarsest level where k is constant. Its matrix is then a sum of one matrix for each axis, and is diagonal
// in the products of their eigenvectors: Lynch, Rice and Thomas's fast diagonalisation. That is quick on a grid whose
// further levels would each take a dozen launches.

#include "solve/plan/coarse_plan.hpp"
#include "solve/plan/levels.hpp"

namespace yoke::detail::solve {

inline constexpr Coarsest largest_separable{.cells = 4096, .length = 64};

/// Where no side is fixed, the solution has no mean. The solver sets that apart.
CoarsePlan plan_separable(const Problem& problem, const LevelShape& shape);

}  // namespace yoke::detail::solve
