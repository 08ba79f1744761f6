#pragma once

#include <memory>
#include <optional>

#include "stencil/tuning/step_tuner.hpp"

namespace yoke::detail {

struct StepState : Claimable {
  StepState(BoundStep its_step, StepOptions its_options) : step(std::move(its_step)), options(std::move(its_options)) {}

  BoundStep step;
  StepOptions options;
  Experiment experiment;
  std::int64_t steps_done = 0;
  std::int64_t steps_run = 0;  ///< steps that this object has really run; `set_steps_done` does not change it
  std::optional<StepTuner> tuner;
  std::unique_ptr<Executor> executor;
  std::optional<Explanation> explanation;  ///< of the latest executor
};

}  // namespace yoke::detail
