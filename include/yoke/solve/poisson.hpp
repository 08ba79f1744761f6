#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yoke/core/error.hpp>
#include <yoke/stencil/checkpoint.hpp>
#include <yoke/stencil/step.hpp>

namespace yoke {

namespace detail::solve {
struct Solver;
}

struct PoissonOptions {
  /// The distance between cells: one for all axes, or one for each, slowest first.
  std::vector<double> spacing{1};
  /// k, or 1 if not given. A cell where it is 0 insulates, and keeps its value.
  std::optional<Field<double>> conductivity;
  /// A mask: the cells where it is not 0 keep their value.
  ///
  /// A solver is built for one k and one mask, and refuses to solve once either has been written again.
  std::optional<Field<std::uint8_t>> fixed;
  double screening = 0;  ///< σ

  /// Subtracts f's mean in each region that would otherwise have no solution. f itself is not changed.
  bool remove_mean = false;
  /// Without `remove_mean`, f's sum over such a region counts as zero if it is at most this fraction of the sum of |f|.
  double balance_tolerance = 1e-10;

  /// The error allowed in any cell, as a fraction of the solution's range. If rounding error is larger, that is allowed
  /// instead.
  double tolerance = 1e-8;
  /// A further condition for convergence: the residual's 2-norm, as a fraction of the first guess's.
  double residual_tolerance = std::numeric_limits<double>::infinity();
  std::int64_t max_iterations = 1000;

  /// The model, its flags and the depth. Nothing is tuned.
  StepOptions step;
};

struct PoissonResult {
  bool converged = false;
  std::int64_t iterations = 0;
  double error = 0;     ///< an estimate of the largest error in any cell, in u's units
  double residual = 0;  ///< the residual's 2-norm, recomputed from u, as a fraction of the first guess's
};

/// The sources of a region in which nothing is fixed do not sum to zero. u is unchanged.
class NoSolution : public InputError {
 public:
  using InputError::InputError;
};

/// The solve stalled, ran out of iterations or met NaN. u holds the last iterate, if there was one.
class NotConverged : public Error {
 public:
  using Error::Error;
};

struct PoissonExplanation {
  std::vector<std::string> levels;  ///< of the multigrid cycle, finest first
  std::string error_estimate;
  Explanation iteration;
};

std::string to_string(const PoissonExplanation& explanation);

/// Solves ∇·(k∇u) − σu = f by conjugate gradients with a multigrid cycle, to the same bits on any devices and model.
///
/// u gives the first guess and the fixed values, and receives the solution. Its boundaries are the problem's: on a
/// bounded side the outermost cells keep their values. A region in which nothing is fixed keeps the mean that u had
/// there, if σ is 0. All calls but `result` are collective.
class Poisson {
 public:
  /// Throws InputError for a field of another grid, or a spacing, k or σ that is negative or not finite, and
  /// NotConverged if the problem is too ill-conditioned for its error to be bounded.
  Poisson(const Grid<2>& grid, const Field<double>& u, const Field<double>& f, const PoissonOptions& options = {});
  Poisson(const Grid<3>& grid, const Field<double>& u, const Field<double>& f, const PoissonOptions& options = {});
  Poisson(Poisson&& other) noexcept;
  Poisson& operator=(Poisson&& other) noexcept;
  ~Poisson();

  /// Allocates the solver's memory now, and on GPUs waits for the fused kernels to compile. Without this call, solves
  /// use the fused kernels only if they are cached on disk, or once enough iterations have run to repay compiling them.
  void prepare();

  /// Solves from the current contents of u and f. Throws NoSolution or NotConverged.
  PoissonResult solve();
  /// The same, as part of a Step. Where `solve` would throw, the run throws Error with that message.
  [[nodiscard]] Action action() const;
  /// The result of the latest solve, or its progress if it is still running.
  [[nodiscard]] PoissonResult result() const;

  /// `solve` in pieces, to show progress or take checkpoints: `start(); while (!iterate(1)) {} finish();`
  void start();
  /// Runs up to `iterations` more iterations. Returns true once the solve has ended, whether or not it converged.
  bool iterate(std::int64_t iterations);
  /// Returns the result. Throws NotConverged unless the solve has converged.
  PoissonResult finish();

  /// Saving and loading both need a solve that has started. A loaded solve continues to the same bits as the saved one
  /// would have. A file is refused if its regions without fixed cells had different means. Of the options, only
  /// `settings` and `overwrite` apply.
  void save_checkpoint(const std::string& path, const CheckpointOptions& options = {}) const;
  void load_checkpoint(const std::string& path, const CheckpointOptions& options = {});

  [[nodiscard]] PoissonExplanation explain();

 private:
  [[nodiscard]] detail::solve::Solver& solver() const { return *detail::checked(solver_, "Poisson"); }

  std::unique_ptr<detail::solve::Solver> solver_;
};

}  // namespace yoke
