#pragma once

#include <span>

namespace yoke::detail::solve {

/// The coefficients of one iteration of conjugate gradients.
struct CgStep {
  double length;  ///< α
  double weight;  ///< the residual times the preconditioned residual
};

/// Estimates the least eigenvalue of the preconditioned operator, among the modes that these iterations have met.
double least_eigenvalue(std::span<const CgStep> steps);

}  // namespace yoke::detail::solve
