#pragma once

// The state of one call of `run` or `run_until`, and the two loops that can execute it.

#include <optional>
#include <string>

#include "stencil/run/executor.hpp"

namespace yoke::detail {

struct Run {
  /// Throws InputError if the step count is negative, or the test does not depend on anything that the step changes.
  Run(const BoundStep& step, std::int64_t& steps_done, const StopTest* stop_test, RunOptions options);

  [[nodiscard]] RunNeeds needs() const { return {!test.empty(), watches}; }
  [[nodiscard]] bool is_tested(std::int64_t step) const {
    return !test.empty() && (!options.is_tested || options.is_tested(step));
  }
  [[nodiscard]] bool is_over() const {
    return steps_done == end || result.converged || result.cancelled || !failure.empty();
  }

  /// Makes the next step's results visible to the user. Its scalars are in `values`, and its samples are in that slot.
  void publish(const Executor& executor, int slot, bool exact);
  /// Fails the run, because the test could not be decided on `values`.
  void fail_undecided(const ScalarCode& undecided, std::string_view where);
  void fail_overflowed();
  void fail_on_integer(IntegerError integer_error);

  Registers registers;  ///< the step's, and then the test's own
  ScalarCode test;
  std::vector<double> values;  ///< of the registers
  RunOptions options;
  bool watches = false;      ///< whether the user sees the scalars of every step, and not only of the last
  bool wants_sums = true;    ///< false in a rehearsal, which never repeats a pass for accurate sums
  std::int64_t& steps_done;  ///< the steps published to the user
  std::int64_t end;

  Stopwatch watch;  ///< since the loop started
  RunResult result;
  /// If not empty, the message of the Error that the run throws. All ranks arrive at the same failure, so it is thrown
  /// only after the loop has ended normally.
  std::string failure;
};

/// Chooses how many turns of a loop to issue before the host next checks the test. Each check costs a wait, and each
/// turn after the passing one is wasted, so it extrapolates the test's trend to predict that turn.
class Pace {
 public:
  explicit Pace(int first_batch = 8) : next_(first_batch) {}

  [[nodiscard]] int next() const { return next_; }
  /// After a batch that did not pass. `distance` is as from `distance_to_pass`.
  void observe(int turns, double distance);

 private:
  int next_;
  std::optional<double> distance_;
};

// Both are collective, and go on until the run is over.

/// For a plan whose reductions the host totals.
void run_with_host_totals(Executor& executor, Rollback rollback, Run& run);
/// For a plan whose scalars stay on the devices.
void run_with_device_scalars(Executor& executor, Run& run);

inline void execute(Executor& executor, Rollback rollback, Run& run) {
  if (executor.plan().scalars_on_devices) return run_with_device_scalars(executor, run);
  run_with_host_totals(executor, rollback, run);
}

}  // namespace yoke::detail
