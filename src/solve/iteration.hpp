#pragma once

// Conjugate gradients as actions, with every scalar and every decision on the devices.
//
// A turn is one trip through the loop. It recomputes the residual from u in double, and does not update it by
// recurrence, so the convergence test always reflects the true u. Everything else is in float, scaled so that the
// residual is near 1. A turn tests u first, and changes no lasting state unless the solve continues.

#include <map>

#include "solve/system.hpp"

namespace yoke::detail::solve {

enum class Outcome { running, converged, out_of_iterations, stalled, not_finite, unbalanced };

struct Goal {
  double tolerance = 0;
  double residual_tolerance = infinity();
  std::int64_t max_iterations = 0;
};

class Iteration {
 public:
  /// Everything that one turn passes to the next, besides u and the search direction.
  struct State {
    Scalar iterations;
    Scalar scale;           ///< of the residual
    Scalar last_product;    ///< the previous turn's b · z / scale; 0 to restart the direction
    Scalar first_residual;  ///< the norm of the first residual
    Scalar least_error;
    Scalar without_progress;  ///< iterations since `least_error` fell
    Scalar unshifted_size;    ///< the greatest magnitude of an unknown, before floating means were last set
    Scalar peak_size;         ///< the greatest magnitude that an unknown has had

    [[nodiscard]] std::map<std::string, Scalar> by_name() const;
  };

  /// What a turn finds.
  struct Verdict {
    Scalar outcome;
    Scalar unbalanced;  ///< as from RegionMeans::balance
    Scalar error;
    Scalar allowed;   ///< the largest acceptable error
    Scalar residual;  ///< relative to the first residual
    Scalar size;      ///< the greatest magnitude of an unknown
    Scalar advances;  ///< 1 if the turn goes on to change u
    Scalar length;    ///< α
    Scalar rho;       ///< r · z, unscaled
  };

  Iteration(const System& system, const Equation& equation, const Field<double>& u, const Field<double>& f,
            const Trust& trust, const Goal& goal);

  /// Run these before `start` if the first guess's floating means are to be shifted. They record u's size before that.
  [[nodiscard]] const std::vector<Action>& before_a_shift() const { return before_a_shift_; }
  [[nodiscard]] const std::vector<Action>& start() const { return start_; }
  [[nodiscard]] const std::vector<Action>& turn() const { return turn_; }
  [[nodiscard]] StopTest is_over() const { return verdict.outcome > 0; }

  State state;
  Verdict verdict;

 private:
  void judge(const ResidualTotals& residual, const CycleTotals& cycle, const Trust& trust, const Goal& goal);
  void descend(const System& system, const Field<double>& u, const ResidualTotals& residual, const CycleTotals& cycle);

  Scalar is_in_scale_;
  std::vector<Action> before_a_shift_;
  std::vector<Action> start_;
  std::vector<Action> turn_;
};

}  // namespace yoke::detail::solve
