#pragma once

// A trial solve, which calibrates the error estimate.
//
// The true error is the inverse of the preconditioned operator applied to the cycle's correction. On a benign problem
// that operator is near the identity, so the correction estimates the error well. On other problems, obstacles can hide
// an error from the cycle, and nothing in a user's solve need reveal it. So the set-up solves one problem whose error
// is known and contains every mode, and measures how far the estimate falls short.

#include "solve/iteration.hpp"

namespace yoke::detail::solve {

struct Trial {
  bool converged = false;
  std::int64_t iterations = 0;
  double error_left = 0;  ///< as a fraction of the initial error
  double hiding = 1;      ///< the most by which the cycle's correction can fall short of the error
};

/// Collective. `kinds` is as from `make_multigrid`.
Trial run_trial(const System& system, const AnyGrid& grid, const Field<std::uint8_t>& kinds,
                std::int64_t most_iterations, const StepOptions& options);

}  // namespace yoke::detail::solve
