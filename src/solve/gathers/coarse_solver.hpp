#pragma once

#include <yoke/stencil/action.hpp>

#include "solve/plan/coarse_plan.hpp"

namespace yoke::detail::solve {

/// Runs the plan for a right-hand side on its grid. Every device gets all of that, and solves it alike, which costs one
/// exchange where further levels would each cost many.
Action coarse_solve(CoarsePlan plan, const Field<float>& right_side, const Field<float>& solution);

}  // namespace yoke::detail::solve
