#pragma once

// From a step and its options to an executor: the plan, the model, and the memory. All of these are collective.

#include <memory>

#include <yoke/stencil/experiment.hpp>

#include "stencil/run/executor.hpp"

namespace yoke::detail {

/// What the team's devices allow, with the user's options. Throws Unavailable if they cannot run the step.
PlanOptions plan_options(const BoundStep& step, const StepOptions& options, const Experiment& experiment = {});

/// Decides whether a step runs long enough to be worth waiting for its kernels to compile.
struct Patience {
  /// The steps that are certain to have run: by the end of this run or, if a test may end it early, by its start.
  std::int64_t steps = INT64_MAX;
};

/// Moves the fields to the layout that the step needs. Throws OutOfMemory before it takes any memory.
std::unique_ptr<Executor> make_executor(const BoundStep& step, const StepOptions& options, const Experiment& experiment,
                                        RunNeeds needs, Patience patience = {});
/// Allocates the buffers that such a run needs, and returns how it can roll back.
Rollback make_ready(Executor& executor, RunNeeds needs);

/// Fills in everything but the tuning and the fields' memory. Not collective.
Explanation explain(const Executor& executor, const StepOptions& options);

}  // namespace yoke::detail
