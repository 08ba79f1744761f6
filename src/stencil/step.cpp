#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "stencil/step_state.hpp"

namespace yoke {
namespace {

using detail::Claimable;
using detail::Rollback;
using detail::Run;
using detail::StepState;

/// Marks everything that a run uses as in use, so that its callbacks throw if they touch any of it.
class Claim {
 public:
  Claim(StepState& state, const Run& run) : claimed_{&state} {
    for (const auto& field : state.step.fields) add(*field);
    for (const auto& parameter : state.step.parameters()) add(*parameter);
    for (const detail::Register& source : run.registers) {
      if (source.scalar) add(*source.scalar);
      if (source.parameter) add(*source.parameter);
    }
    state.in_use = true;
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    for (Claimable* claimed : claimed_) claimed->in_use = false;
  }

 private:
  void add(Claimable& claimable) {
    if (!std::exchange(claimable.in_use, true)) claimed_.push_back(&claimable);
  }

  std::vector<Claimable*> claimed_;
};

void require_idle(const StepState& state) {
  state.require_idle("a Step");
  for (const auto& field : state.step.fields) {
    if (field->in_use) field->require_idle(fmt::format("field \"{}\"", field->name));
    if (field->view.expired()) continue;
    throw InputError(
        fmt::format("field \"{}\" still has a local view; let it end before a step uses the field", field->name));
  }
  for (const detail::Register& source : state.step.registers) {
    if (source.is_changed) source.scalar->require_idle("a Reduction or DeviceScalar");
  }
}

void choose(StepState& state) {
  if (state.step.update_exactness()) {
    state.executor.reset();
    state.tuner.reset();
  }
  if (!state.tuner) state.tuner.emplace(state.step, state.options, state.experiment, state.steps_done);
}

Rollback prepare(StepState& state, detail::RunNeeds needs, detail::Patience patience = {}) {
  choose(state);
  const bool is_new =
      !state.executor || !state.executor->fits_layouts() ||
      (state.executor->plan().fuses_after < INT64_MAX && patience.steps >= state.executor->plan().fuses_after);
  if (is_new) {
    // Release the old executor first, because it holds memory in the old layout.
    state.executor.reset();
    state.executor = state.tuner->make_executor(needs, patience);
  }
  const Rollback rollback = make_ready(*state.executor, needs);
  if (is_new) {
    state.explanation = explain(*state.executor, state.options);
    state.tuner->annotate(*state.explanation);
  }
  return rollback;
}

/// Runs `body` on all ranks. If it fails, the devices are left idle.
void collectively(StepState& state, std::string_view call, const std::function<void()>& body) {
  require_idle(state);
  try {
    state.step.team().processes().collectively(call, body);
  } catch (...) {
    if (state.executor) state.executor->drain();
    state.executor.reset();
    for (const auto& field : state.step.fields) field->valid_halo = {};
    throw;
  }
}

/// Runs until the run is over or cancelled. A run that may prove short starts unfused, to avoid waiting for the
/// compiler, and pauses to compile its fused kernels once it has run long enough to repay that. The pause is decided by
/// counting steps and not by the clock, so it falls on the same step on every rank and in every repetition.
void run_part(StepState& state, Run& run) {
  const std::function<bool()> cancel = run.options.cancel;
  bool cancelled = false;
  for (bool pauses = true; pauses;) {
    const std::int64_t start = run.steps_done;
    const std::int64_t certain = run.test.empty() ? std::min(run.end - start, INT64_MAX - state.steps_run) : 0;
    const Rollback rollback = prepare(state, run.needs(), {state.steps_run + certain});
    const auto is_due = [&] { return state.steps_run + run.steps_done - start >= state.executor->plan().fuses_after; };
    run.options.cancel = [&] {
      cancelled = cancelled || (cancel && cancel());
      return cancelled || is_due();
    };
    run.result.cancelled = false;
    const Claim claim(state, run);
    for (const int field : state.step.changed_fields) state.step.fields[field]->revision += run.is_over() ? 0 : 1;
    execute(*state.executor, rollback, run);
    pauses = run.result.cancelled && is_due();
    state.steps_run += run.steps_done - start;
  }
  run.options.cancel = cancel;
}

/// The run, with a pause for the tuner's search once the step has proved to run long.
RunResult run_and_tune(StepState& state, const StopTest* test, const RunOptions& options) {
  Run run(state.step, state.steps_done, test, options);
  collectively(state, "Step::run", [&] {
    choose(state);
    if (!state.tuner->search_is_due()) {
      state.tuner->watch(run);
      run_part(state, run);
      if (!state.tuner->interrupted(run)) return;
      run.options.cancel = options.cancel;
      run.result.cancelled = false;
    }
    state.executor.reset();
    state.tuner->search(run.end - run.steps_done);
    run_part(state, run);
  });
  if (!run.failure.empty()) throw Error(run.failure);
  return run.result;
}

void prepare_for(StepState& state, const StopTest* test) {
  const detail::RunNeeds needs = Run(state.step, state.steps_done, test, {}).needs();
  collectively(state, "Step::prepare", [&] { prepare(state, needs); });
}

}  // namespace

void set_experiment(Step& step, const Experiment& experiment) {
  step.configure(step.state().options);
  step.state().experiment = experiment;
}

Step::Step(const std::vector<Action>& actions, StepOptions options)
    : state_(std::make_unique<StepState>(detail::bind_step(actions), std::move(options))) {}

Step::Step(Step&& other) noexcept = default;
Step& Step::operator=(Step&& other) noexcept = default;
Step::~Step() = default;

void Step::configure(StepOptions options) {
  state().require_idle("a Step");
  state_->options = std::move(options);
  state_->executor.reset();
  state_->tuner.reset();
  state_->explanation.reset();
}

void Step::choose() {
  state().require_idle("a Step");
  state_->step.team().processes().collectively("Step::choose", [&] { yoke::choose(*state_); });
}

// NOLINTBEGIN(readability-make-member-function-const): they change the step
void Step::prepare() { prepare_for(state(), nullptr); }

void Step::prepare(const StopTest& test) { prepare_for(state(), &test); }

Explanation Step::explain() {
  if (!state().explanation) prepare();
  Explanation explanation = *state_->explanation;
  for (const auto& field : state_->step.fields) {
    for (const detail::PartLayout& part : field->current->layout()->parts)
      explanation.field_bytes += field->copies().size() * part.bytes(field->type.size);
  }
  return explanation;
}

RunResult Step::run(std::int64_t steps, RunOptions options) {
  options.max_steps = steps;
  return run_and_tune(state(), nullptr, options);
}

RunResult Step::run_until(const StopTest& test, const RunOptions& options) {
  return run_and_tune(state(), &test, options);
}
// NOLINTEND(readability-make-member-function-const)

std::int64_t Step::steps_done() const { return state().steps_done; }

void Step::set_steps_done(std::int64_t steps) {
  state().require_idle("a Step");
  if (steps < 0) throw InputError(fmt::format("a step cannot have been done {} times", steps));
  state_->steps_done = steps;
}

std::vector<AnyField> Step::fields() const {
  std::vector<AnyField> fields;
  for (const auto& field : state().step.fields) {
    if (!field->is_scratch) fields.emplace_back(field);
  }
  return fields;
}

}  // namespace yoke
