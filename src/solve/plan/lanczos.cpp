#include "solve/plan/lanczos.hpp"

namespace yoke::detail::solve {
namespace {

/// The coefficients of conjugate gradients define a Lanczos tridiagonal matrix. It has an eigenvalue below `shift` if
/// factorising the shifted matrix meets a pivot that is not positive.
bool has_eigenvalue_below(std::span<const CgStep> steps, double shift) {
  double pivot = 1 / steps.front().length - shift;
  for (std::size_t step = 1; step < steps.size() && pivot > 0; ++step) {
    const double before = steps[step - 1].length;
    const double carried = steps[step].weight / steps[step - 1].weight / before;
    pivot = 1 / steps[step].length + carried - shift - carried / before / pivot;
  }
  return pivot <= 0;
}

}  // namespace

double least_eigenvalue(std::span<const CgStep> steps) {
  double bound = 1;
  while (!steps.empty() && bound > 1e-20 && has_eigenvalue_below(steps, bound)) bound *= 0.9;
  return bound;
}

}  // namespace yoke::detail::solve
