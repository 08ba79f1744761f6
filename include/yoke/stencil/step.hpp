#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include <yoke/comm/model.hpp>
#include <yoke/stencil/action.hpp>
#include <yoke/tune/tuning.hpp>

namespace yoke {

namespace detail {
struct StepState;
}

/// How a step runs. None of these changes its result.
struct StepOptions {
  std::string model = "auto";  ///< a name from `models()`
  ModelFlags flags;
  /// The maximum number of sweeps in one pass over memory; 0 lets yoke choose. yoke uses fewer if the stage or the
  /// split requires it.
  int depth = 0;
  /// On devices that run host code, calls functors on one cell at a time and fuses nothing, for a debugger or printf.
  bool checked = false;
  /// Scales the tiles of fused passes, as a percentage; 0 lets yoke choose. It is a tile's size relative to the
  /// default, except for a single 3D stage on a GPU, where it is the number of tiles relative to the number that the
  /// GPU can run at once.
  int tile = 0;
  /// The tuner chooses the model, depth, tile and split, except those that are given.
  TuneOptions tune;
};

struct RunOptions {
  std::int64_t max_steps = INT64_MAX;
  /// Which step numbers the stopping test applies to; all, if empty.
  std::function<bool(std::int64_t step)> is_tested;
  /// Called for every step in order, with the reductions, scalars and traces at that step's values. The devices may
  /// already be at a later step, so using the step's fields, setting its parameters or running it from here throws
  /// InputError.
  std::function<void(std::int64_t step)> on_step;
  /// Polled every few milliseconds. Once it is true on any rank, all stop after the same step.
  std::function<bool()> cancel;
};

struct RunResult {
  std::int64_t steps = 0;
  bool converged = false;
  bool cancelled = false;
  double seconds = 0;        ///< spent on the steps, excluding preparation
  std::int64_t passes = 0;   ///< passes over memory, including those repeated after a rollback
  double issue_seconds = 0;  ///< host time spent issuing work to the devices
};

/// How a step runs, and why. `to_string` puts it in words.
struct Explanation {
  std::string model;
  std::string model_reason;
  std::string transport;
  Decomposition decomposition;
  std::string split_reason;
  int depth = 1;
  std::string depth_reason;
  int halo = 0;
  /// The halo traffic of each pass, summed over all devices.
  std::size_t bytes_between_devices = 0;
  std::size_t bytes_within_devices = 0;
  std::size_t field_bytes = 0;  ///< the memory that the step's fields take, summed over all devices
  Tuning tuning;
  /// What a step does, in order: a line for each pass over memory and for each round of arithmetic on scalars.
  std::vector<std::string> passes;
};

std::string to_string(const Explanation& explanation);

/// A list of actions on the fields of one grid and of the grids derived from it. Running it gives the same bits on any
/// devices, model and depth. If a device fails or a callback throws during a run, the fields that the step writes are
/// left unspecified.
class Step {
 public:
  /// Throws InputError if a stage could read outside the grid, or a value that it also writes.
  Step(std::initializer_list<Action> actions) : Step(std::vector<Action>(actions)) {}
  explicit Step(const std::vector<Action>& actions, StepOptions options = {});
  Step(Step&& other) noexcept;
  Step& operator=(Step&& other) noexcept;
  ~Step();

  void configure(StepOptions options);

  /// Lets the tuner choose now, and leaves no memory allocated. The tuner can change the grid's split only until a
  /// field is first used or `decomposition()` is called.
  void choose();
  /// Does the first run's setup now: consults the tuner, checks that there is enough memory, and allocates the fields
  /// with their halos. Filling the fields afterwards saves a copy. A run with a stopping test needs one more buffer, so
  /// pass the test if there will be one.
  void prepare();
  void prepare(const StopTest& test);
  /// Prepares the step if that has not been done yet. Once it has, this call is not collective, so one rank may make it
  /// alone.
  [[nodiscard]] Explanation explain();

  RunResult run(std::int64_t steps, RunOptions options = {});
  /// Stops at the very step where the test first passes. The test, and the reductions afterwards, use exact sums.
  /// Throws Error if the tested value is NaN or infinite.
  RunResult run_until(const StopTest& test, const RunOptions& options = {});

  /// The StepNumber of the next step.
  [[nodiscard]] std::int64_t steps_done() const;
  void set_steps_done(std::int64_t steps);

  /// The fields that the step's actions use, in order of first use.
  [[nodiscard]] std::vector<AnyField> fields() const;

  [[nodiscard]] detail::StepState& state() const { return *detail::checked(state_, "Step"); }

 private:
  std::unique_ptr<detail::StepState> state_;
};

}  // namespace yoke
