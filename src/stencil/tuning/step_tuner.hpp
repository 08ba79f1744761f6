#pragma once

#include "stencil/run/run.hpp"
#include "stencil/tuning/choice.hpp"

namespace yoke::detail {

/// Decides how a step runs, and when it has run long enough to be worth a search. All but `watch` and `annotate` are
/// collective.
class StepTuner {
 public:
  /// Takes the pinned, cached or default choice; under `Tune::force` it searches.
  StepTuner(const BoundStep& step, const StepOptions& options, const Experiment& experiment,
            const std::int64_t& steps_done);

  [[nodiscard]] std::unique_ptr<Executor> make_executor(RunNeeds needs, Patience patience);
  void annotate(Explanation& explanation) const;

  /// Wraps the run's `cancel`, so that the run also stops once a search would repay its time.
  void watch(Run& run);
  /// Counts a watched run's time. True if it was cancelled for a search, and not by the user.
  [[nodiscard]] bool interrupted(const Run& run);
  /// Whether a search was put off, or the runs so far add up to enough time to repay one.
  [[nodiscard]] bool search_is_due() const { return waits_ && (is_overdue_ || spent_seconds_ >= repaying_seconds()); }
  void search(std::int64_t steps_left);

 private:
  [[nodiscard]] double repaying_seconds() const { return budgets_to_repay * options_.tune.budget_seconds; }
  void consult(double expected_seconds, std::int64_t steps_left);
  void adopt_split();
  void give_up_choice(std::string_view why);

  const BoundStep& step_;
  const StepOptions& options_;
  const Experiment& experiment_;
  const std::int64_t& steps_done_;
  SequencePlan usual_;  ///< the step's own, untuned
  Tuning tuning_;
  std::optional<Choice> choice_;  ///< none for the defaults
  bool waits_ = false;            ///< a search is waiting for a run that is long enough
  bool is_overdue_ = false;       ///< a search was asked for before the fields had values
  double spent_seconds_ = 0;
  bool user_cancelled_ = false;
};

}  // namespace yoke::detail
