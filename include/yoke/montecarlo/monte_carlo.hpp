#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <yoke/comm/team.hpp>
#include <yoke/core/error.hpp>
#include <yoke/montecarlo/detail/launch.hpp>
#include <yoke/montecarlo/estimate.hpp>

namespace yoke {

struct MonteCarloOptions {
  std::uint64_t seed = 0;
  /// Called several times a second with the steps of all paths taken since the last call. It may throw to stop a run.
  std::function<void(std::int64_t steps)> progress;
};

/// When `run_until` stops.
struct ErrorTarget {
  double standard_error = 0;
  std::int64_t max_paths = std::int64_t{1} << 32;
  int value = 0;              ///< whose standard error is meant
  std::vector<int> controls;  ///< values that serve as its control variates
};

/// A path gave NaN or infinity, or a value whose square overflows. It names the first such path of that problem.
class NotFinite : public Error {
 public:
  NotFinite(int problem, std::int64_t path);

  [[nodiscard]] int problem() const noexcept { return problem_; }
  [[nodiscard]] std::int64_t path() const noexcept { return path_; }

 private:
  int problem_;
  std::int64_t path_;
};

/// The paths so far of one or more problems; `monte_carlo` makes it. On one back end its estimates depend on the seed
/// and the number of paths alone: not on the devices, nor on how many calls ran those paths.
///
/// Every rank makes the same runs, and has all the estimates. After a run that throws, they are those of `paths()`.
/// Using one that was moved from throws InputError.
class MonteCarlo {
 public:
  static constexpr std::int64_t max_paths = std::int64_t{1} << 53;
  static constexpr int max_problems = 1 << 24;

  MonteCarlo(const Team& team, detail::PathProblems problems, MonteCarloOptions options);
  MonteCarlo(MonteCarlo&&) noexcept;
  MonteCarlo& operator=(MonteCarlo&&) noexcept;
  ~MonteCarlo();

  /// Adds `paths` more paths to each problem.
  MonteCarlo& run(std::int64_t paths);
  /// Adds paths until every problem meets the target, and returns true; or until there are `max_paths` in all, and
  /// returns false. A value that has been the same on every path so far never meets a target, because a rare event that
  /// changes it may be yet to come.
  [[nodiscard]] bool run_until(const ErrorTarget& target);
  /// Forgets all paths, and keeps the devices' memory.
  MonteCarlo& restart(std::uint64_t seed);

  [[nodiscard]] int problems() const;
  [[nodiscard]] std::int64_t paths() const;
  /// Throws InputError while there are no paths.
  [[nodiscard]] Estimate estimate(int problem = 0) const;

 private:
  struct State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace yoke
