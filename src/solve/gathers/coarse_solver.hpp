#pragma once

#include <yoke/stencil/action.hpp>

#include "solve/plan/coarse_plan.hpp"

namespace yoke::detail::solve {

/// Solves the coarsest level by `plan`. Every device gathers the whole right-hand side and solves it redundantly. That
/// costs one exchange, whereas each further multigrid level would cost many.
Action coarse_solve(CoarsePlan plan, const Field<float>& right_side, const Field<float>& solution);

}  // namespace yoke::detail::solve
