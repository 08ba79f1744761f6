#pragma once

// The functors of conjugate gradients. The class Stages documents what each computes.

#include <yoke/stencil/detail/device/exact_sum.hpp>

#include "solve/stages/neighbours.hpp"

namespace yoke::detail::solve {

/// The magnitude, with NaN mapped to infinity so that comparisons detect it.
template <class T>
YOKE_FUNCTION T magnitude_or_infinity(T value) {
  const auto infinite = static_cast<T>(infinity());
  return either(std::fabs(value) < infinite, std::fabs(value), infinite);
}

struct Constants {
  double couplings[3];
  double screening;
  double source_scale;
};

/// The compensated sum of a cell's fluxes and source. The flux that one cell loses is then exactly what its neighbour
/// gains. Otherwise rounding would act as a spurious source, which a long, thin grid amplifies beyond any tolerance.
struct Balance {
  double sum;
  double rest = 0;

  YOKE_FUNCTION void add(double flux) { rest += ExactSum::add_to_part(sum, flux); }
  [[nodiscard]] YOKE_FUNCTION double value() const { return sum + rest; }
};

template <int N>
struct UniformResidual {
  Constants constants;
  double inverse_diagonal;

  YOKE_FUNCTION void operator()(Star<double, 1> u, double f, double scale, Out<float> b, Max<double> change,
                                Min<double> least, Max<double> greatest) const {
    Balance balance{std::fma(-constants.screening, u(0), -constants.source_scale * f)};
    YOKE_UNROLL
    for (int axis = 3 - N; axis < 3; ++axis) {
      balance.add(constants.couplings[axis] * (along(u, axis, -1) - u(0)));
      balance.add(constants.couplings[axis] * (along(u, axis, 1) - u(0)));
    }
    const double residual = balance.value();
    b = static_cast<float>(scale * residual);
    change.add(magnitude_or_infinity(residual * inverse_diagonal));
    least.add(u(0));
    greatest.add(u(0));
  }
};

/// The value of u in an insulating cell, and of f in any cell that is not an unknown, has no effect.
template <int N>
struct VaryingResidual {
  Constants constants;

  YOKE_FUNCTION void operator()(Star<double, 1> resistivity, Star<double, 1> u, double f, double scale, Out<float> b,
                                Max<double> change, Min<double> least, Max<double> greatest) const {
    const double own = u(0);
    Balance balance{std::fma(-constants.screening, own, -constants.source_scale * f)};
    double diagonal = constants.screening;
    YOKE_UNROLL
    for (int neighbour = 0; neighbour < 2 * N; ++neighbour) {
      const int axis = 3 - N + neighbour / 2;
      const int offset = neighbour % 2 == 0 ? -1 : 1;
      const double link = constants.couplings[axis] * conductance(resistivity(0), along(resistivity, axis, offset));
      balance.add(link * either(link > 0, along(u, axis, offset) - own, 0.0));
      diagonal += link;
    }
    const bool counts = is_unknown(resistivity(0));
    const double residual = either(counts, balance.value(), 0.0);
    b = static_cast<float>(scale * residual);
    change.add(magnitude_or_infinity(residual / either(diagonal > 0, diagonal, 1.0)));
    least.add(either(counts, own, infinity()));
    greatest.add(either(counts, own, -infinity()));
  }
};

struct MeasureCycle {
  YOKE_FUNCTION void operator()(float b, float z, Sum<double> product, Sum<double> squares,
                                Max<double> correction) const {
    product.add(static_cast<double>(b) * z);
    squares.add(static_cast<double>(b) * b);
    correction.add(magnitude_or_infinity(z));
  }
};

struct TurnDirection {
  YOKE_FUNCTION void operator()(float enabled, float carry, float z, float& p) const {
    const float turned = std::fma(carry, either(carry != 0, p, 0.0F), z);  // an earlier solve may have left NaN
    p = either(enabled != 0, turned, p);
  }
};

struct Advance {
  YOKE_FUNCTION void operator()(double keep, double length, float p, double& u) const {
    const double direction = either(1 - keep + std::fabs(length) > 0, p, 0.0F);  // a length of NaN moves nothing
    u = either(direction != 0, std::fma(length, direction, keep * u), u);
  }
};

struct Copy {
  YOKE_FUNCTION void operator()(double from, Out<double> to) const { to = from; }
};

}  // namespace yoke::detail::solve
