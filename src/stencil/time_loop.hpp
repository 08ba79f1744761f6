#pragma once

#include "stencil/prepared_step.hpp"

namespace yoke::detail {

/// Whether a run with a stopping test looks at many steps at once, and so may have to go back.
bool goes_back(const Schedule& schedule);

struct LoopResult {
  RunResult run;
  bool not_finite = false;  ///< the tested value, at the last step
};

/// The one time loop, for every model. Collective. `test` may be null.
LoopResult run_time_loop(PreparedStep& step, std::int64_t first_step, const StopTest* test, const RunOptions& options);

}  // namespace yoke::detail
