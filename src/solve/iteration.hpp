#pragma once

// Conjugate gradients as actions, with every scalar and every decision on the devices.
//
// Each turn recomputes the residual from u, in double, so what is judged is always true of u. All else is in float,
// scaled so that the residual is near 1. A turn first judges u, and changes nothing that lasts unless it goes on.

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
  /// With the direction, all that one turn hands to the next.
  struct State {
    Scalar iterations;
    Scalar scale;           ///< of the residual
    Scalar last_product;    ///< b · z over the scale, in the turn before; 0 to forget the direction
    Scalar first_residual;  ///< its norm
    Scalar least_error;
    Scalar without_progress;  ///< iterations since that fell
    Scalar unshifted_size;    ///< the greatest magnitude of an unknown, before floating means were last set
    Scalar peak_size;         ///< the greatest magnitude that an unknown has had

    [[nodiscard]] std::map<std::string, Scalar> by_name() const;
  };

  /// What a turn finds.
  struct Verdict {
    Scalar outcome;
    Scalar unbalanced;  ///< as from RegionMeans::balance
    Scalar error;
    Scalar allowed;   ///< error
    Scalar residual;  ///< relative
    Scalar size;      ///< the greatest magnitude of an unknown
    Scalar advances;  ///< 1 if the turn goes on to change u
    Scalar length;    ///< α
    Scalar rho;       ///< r · z, unscaled
  };

  Iteration(const System& system, const Equation& equation, const Field<double>& u, const Field<double>& f,
            const Trust& trust, const Goal& goal);

  /// For before the start, if the first guess's floating means are to be changed.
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
