#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "stencil/run/run.hpp"

namespace yoke::detail {

Run::Run(const BoundStep& step, std::int64_t& its_steps_done, const StopTest* stop_test, RunOptions its_options)
    : registers(step.registers),
      options(std::move(its_options)),
      watches(static_cast<bool>(options.on_step)),
      steps_done(its_steps_done),
      end(steps_done + std::min(options.max_steps, INT64_MAX - steps_done)) {
  if (options.max_steps < 0) throw InputError(fmt::format("a step cannot run {} times", options.max_steps));
  if (stop_test != nullptr) {
    registers.compile(*stop_test->state(), test, true);
    const auto can_change = [&](const ScalarOp& op) {
      return registers[op.a].is_changed || registers[op.b].is_changed || registers[op.c].is_changed;
    };
    if (std::ranges::none_of(test, can_change))
      throw InputError("the stopping test is on a Reduction that no stage of this step feeds");
  }
  for (const Register& source : registers) watches = watches || (source.is_changed && source.scalar->options.history);
}

void Run::publish(const Executor& executor, int slot, bool exact) {
  const std::vector<ReductionNode>& reductions = executor.step().graph.reductions;
  for (std::size_t number = 0; number < registers.size(); ++number) {
    if (!registers[number].is_changed) continue;
    ScalarState& scalar = *registers[number].scalar;
    const auto reduction = std::ranges::find(reductions, number, &ReductionNode::result);
    scalar.value = values[number];
    scalar.has_value = true;
    scalar.value_is_exact = exact || reduction->op != ReduceOp::sum || reduction->integer;
    if (scalar.options.history) scalar.history.push_back(scalar.value);
  }
  for (const PointRunner& points : executor.points()) points.record(slot);
  ++result.steps;
  ++steps_done;
  if (options.on_step) options.on_step(steps_done - 1);
}

void Run::fail_undecided(const ScalarCode& undecided, std::string_view where) {
  failure = fmt::format("the tested value is {} {}: the data has NaN or infinity, or has overflowed",
                        undecided_value(undecided, values), where);
}

void Run::fail_overflowed() {
  failure =
      "an integer Reduction or DeviceScalar has reached 2^53, beyond which it would be rounded; use double if that "
      "does no harm, or {.exact = true} for a sum whose terms cancel";
}

void Run::fail_on_integer(IntegerError integer_error) {
  if (integer_error == IntegerError::rounded) return fail_overflowed();
  failure = fmt::format("an integer DeviceScalar, or a stage's integer parameter, was given {}",
                        integer_error == IntegerError::nan ? "NaN"
                        : integer_error == IntegerError::fraction
                            ? "a fraction; to drop that, assign it to an integer DeviceScalar"
                            : "a value beyond its type's range; give it a wider type");
}

void Pace::observe(int turns, double distance) {
  const double fall = distance_ ? (*distance_ - distance) / turns : 0;
  distance_ = distance;
  // The trend may change, so aim short of the prediction, and lengthen batches only gradually.
  const double aim = fall > 0 ? 0.75 * distance / fall + 1 : batch_slots;
  next_ = static_cast<int>(std::clamp<double>(std::isfinite(aim) ? aim : 1, 2, std::min(2 * turns + 6, batch_slots)));
}

}  // namespace yoke::detail
