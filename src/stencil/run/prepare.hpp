#pragma once

// From a step and its options to an executor: the plan, the model, and the memory. All of these are collective.

#include <memory>

#include <yoke/stencil/experiment.hpp>

#include "stencil/run/executor.hpp"

namespace yoke::detail {

/// What the team's devices allow, with the user's options. Throws Unavailable if they cannot run the step.
PlanOptions plan_options(const BoundStep& step, const StepOptions& options, const Experiment& experiment = {});

/// When a step's kernels are worth the wait for a compiler.
struct Patience {
  /// That the step will have run when this run has ended, or if a test may end it, when it starts.
  std::int64_t steps = INT64_MAX;
};

/// Moves the fields to the layout that the step needs. Throws OutOfMemory before it takes any memory.
std::unique_ptr<Executor> make_executor(const BoundStep& step, const StepOptions& options, const Experiment& experiment,
                                        RunNeeds needs, Patience patience = {});
/// Gives the fields the buffers that such a run takes, and returns how it can go back.
Rewind make_ready(Executor& executor, RunNeeds needs);

/// All but the tuner's part and the memory. Not collective.
Explanation explain(const Executor& executor, const StepOptions& options);

}  // namespace yoke::detail
