#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/stencil/step.hpp>

#include "stencil/step_tuner.hpp"
#include "stencil/time_loop.hpp"

namespace yoke {
namespace detail {

struct StepState {
  Schedule schedule;
  StepOptions options;
  std::int64_t steps_done = 0;
  std::unique_ptr<PreparedStep> prepared;
  std::optional<StepTuner> tuner;

  void choose() {
    if (!tuner) tuner.emplace(schedule, options);
  }

  void prepare(bool third_buffer) {
    choose();
    if (prepared && prepared->serves(third_buffer)) return;
    prepared.reset();  // first, because it holds the memory of the old layout
    prepared = tuner->prepare(third_buffer);
    prepared->quiesce();
  }

  /// The time loop, with a pause for the tuner's search once the step has proved to run long.
  LoopResult run_and_tune(const StopTest* test, RunOptions run_options) {
    LoopResult before;
    if (!tuner->search_is_due()) {
      before = run_time_loop(*prepared, steps_done, test, tuner->watch(run_options, test != nullptr));
      if (!tuner->interrupted(before.run) || before.not_finite) return before;
    }
    prepared.reset();
    tuner->search();
    prepare(test != nullptr && goes_back(schedule));
    run_options.max_steps -= before.run.steps;
    LoopResult result = run_time_loop(*prepared, steps_done + before.run.steps, test, run_options);
    result.run.steps += before.run.steps;
    result.run.seconds += before.run.seconds;
    result.run.passes += before.run.passes;
    result.run.issue_seconds += before.run.issue_seconds;
    return result;
  }

  /// Runs `body` on all ranks, with the step prepared.
  void with_prepared(std::string_view call, const StopTest* test, const std::function<void()>& body) {
    if (test != nullptr && std::ranges::count(schedule.reductions(), test->reduction) == 0) {
      throw InputError("the stopping test is on a Reduction that no stage of this step feeds");
    }
    for (const auto& field : schedule.fields()) {
      if (!field->view.expired()) {
        throw InputError(
            fmt::format("field \"{}\" still has a local view; let it end before a step uses the field", field->name));
      }
    }
    const bool third_buffer = test != nullptr && goes_back(schedule);
    try {
      schedule.grid().team.processes().collectively(call, [&] {
        prepare(third_buffer);
        body();
      });
    } catch (...) {
      if (prepared) prepared->drain();
      prepared.reset();
      for (const auto& field : schedule.fields()) {
        if (field->current) field->current->valid_halo = {};
      }
      throw;
    }
  }

  RunResult run(const StopTest* test, const RunOptions& run_options) {
    if (run_options.max_steps < 0) throw InputError(fmt::format("a step cannot run {} times", run_options.max_steps));
    LoopResult result;
    with_prepared("Step::run", test, [&] { result = run_and_tune(test, run_options); });
    steps_done += result.run.steps;
    if (result.not_finite) {
      throw Error(fmt::format("the tested value is {} after {} steps: the data has NaN or infinity, or has overflowed",
                              test->reduction->value, steps_done));
    }
    return result.run;
  }
};

}  // namespace detail

Step::Step(std::vector<Action> actions, StepOptions options)
    : state_(new detail::StepState{detail::Schedule(std::move(actions)), std::move(options)}) {}

Step::Step(Step&& other) noexcept = default;
Step& Step::operator=(Step&& other) noexcept = default;
Step::~Step() = default;

void Step::configure(StepOptions options) {
  state_->options = std::move(options);
  state_->prepared.reset();
  state_->tuner.reset();
}

void Step::choose() {
  state_->schedule.grid().team.processes().collectively("Step::choose", [&] { state_->choose(); });
}

void Step::prepare() {
  state_->with_prepared("Step::prepare", nullptr, [] {});
}

void Step::prepare(const StopTest& test) {
  state_->with_prepared("Step::prepare", &test, [] {});
}

Explanation Step::explain() {
  prepare();
  Explanation explanation = state_->prepared->explain();
  state_->tuner->annotate(explanation);
  return explanation;
}

RunResult Step::run(std::int64_t steps, RunOptions options) {
  options.max_steps = steps;
  return state_->run(nullptr, options);
}

RunResult Step::run_until(const StopTest& test, const RunOptions& options) { return state_->run(&test, options); }

std::int64_t Step::steps_done() const { return state_->steps_done; }

void Step::set_steps_done(std::int64_t steps) {
  if (steps < 0) throw InputError(fmt::format("a step cannot have been done {} times", steps));
  state_->steps_done = steps;
}

std::vector<AnyField> Step::fields() const {
  std::vector<AnyField> fields;
  for (const auto& field : state_->schedule.fields()) fields.emplace_back(field);
  return fields;
}

}  // namespace yoke
