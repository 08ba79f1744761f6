#pragma once

#include <array>

namespace yoke::detail::solve {

/// The weights of the steps x += weight · (b − A x) that together best damp the eigenvalues from `low` to `high`. Their
/// reciprocals are the roots of a Chebyshev polynomial. The roots are literals, because `cos` differs between machines.
template <int Steps>
constexpr std::array<double, Steps> chebyshev_weights(double low, double high) {
  static_assert(Steps == 2 || Steps == 4);
  constexpr std::array roots =
      Steps == 2 ? std::array{0.70710678118654752, -0.70710678118654752, 0.0, 0.0}
                 : std::array{0.92387953251128676, 0.38268343236508977, -0.38268343236508977, -0.92387953251128676};
  std::array<double, Steps> weights{};
  for (int step = 0; step < Steps; ++step) weights[step] = 2 / (high + low + (high - low) * roots[step]);
  return weights;
}

}  // namespace yoke::detail::solve
