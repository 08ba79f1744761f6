#pragma once

// The cycle's functors. Those that need the matrix are written once, over a `Rows` that makes a cell's row from
// whatever coefficients it is given.

#include "solve/stages/neighbours.hpp"
#include "solve/stages/stages.hpp"

namespace yoke::detail::solve {

template <int N>
struct Row {
  float low[N];
  float high[N];
  float excess;

  [[nodiscard]] YOKE_FUNCTION float diagonal() const {
    float sum = excess;
    YOKE_UNROLL
    for (int axis = 0; axis < N; ++axis) sum += low[axis] + high[axis];
    return sum;
  }

  /// The row times z. It works from differences, so that a large, smooth z loses no digits to cancellation.
  [[nodiscard]] YOKE_FUNCTION float times(const Star<float, 1>& z) const {
    float sum = excess * z(0);
    YOKE_UNROLL
    for (int axis = 0; axis < N; ++axis) {
      sum = std::fma(low[axis], z(0) - along(z, 3 - N + axis, -1), sum);
      sum = std::fma(high[axis], z(0) - along(z, 3 - N + axis, 1), sum);
    }
    return sum;
  }
};

/// The rows for constant k on the finest level. They are all alike, because the fields' boundary rules handle the
/// sides.
template <int N>
struct ConstantRows {
  Row<N> all;

  [[nodiscard]] YOKE_FUNCTION Row<N> row() const { return all; }
};

/// A sweep or the defect with such rows, in the fewest operations.
template <int N>
struct WeightedSum {
  float of_b;
  float of_centre;
  float of_neighbours[N];

  YOKE_FUNCTION void operator()(float b, Star<float, 1> z, Out<float> to) const {
    float sum = std::fma(of_centre, z(0), of_b * b);
    YOKE_UNROLL
    for (int axis = 0; axis < N; ++axis)
      sum = std::fma(of_neighbours[axis], along(z, 3 - N + axis, -1) + along(z, 3 - N + axis, 1), sum);
    to = sum;
  }
};

/// Constant k on a coarser level, from two profiles along each axis.
template <int N>
struct UniformRows {
  float screening;

  YOKE_FUNCTION static bool is_unknown(float /*diagonal*/) { return true; }
  [[nodiscard]] YOKE_FUNCTION Row<N> row(float low_y, float low_x, float high_y, float high_x) const {
    return {{low_y, low_x}, {high_y, high_x}, screening};
  }
  [[nodiscard]] YOKE_FUNCTION Row<N> row(float low_z, float low_y, float low_x, float high_z, float high_y,
                                         float high_x) const {
    return {{low_z, low_y, low_x}, {high_z, high_y, high_x}, screening};
  }
};

/// Varying k, from Coefficients.
template <int N>
struct VaryingRows {
  YOKE_FUNCTION static bool is_unknown(float diagonal) { return diagonal > 0; }
  template <class... Faces>
  [[nodiscard]] YOKE_FUNCTION static Row<N> row(float excess, const Faces&... faces) {
    return {{faces(0)...}, {faces(1)...}, excess};
  }
};

/// Approximates weight / diagonal, by which a sweep multiplies a cell's defect. A division would be half of a sweep's
/// instructions, so this takes one Newton step from a bit-level guess at the reciprocal. The result is up to 1.5% too
/// small, which does a smoother no harm.
template <class Rows>
YOKE_FUNCTION float sweep_factor(float weight, float diagonal) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &diagonal, sizeof bits);
  bits = 0x7ef311c7 - bits;
  float guess = 0;
  std::memcpy(&guess, &bits, sizeof guess);
  return either(Rows::is_unknown(diagonal), guess * std::fma(-weight, diagonal * guess, 2 * weight), 0.0F);
}

template <class Rows, class... Given>
struct FirstSweep {
  Rows rows;
  float weight;

  YOKE_FUNCTION void operator()(Given... given, float b, Out<float> to) const {
    to = sweep_factor<Rows>(weight, rows.row(given...).diagonal()) * b;
  }
};

template <class Rows, class... Given>
struct Sweep {
  Rows rows;
  float weight;

  YOKE_FUNCTION void operator()(Given... given, float b, Star<float, 1> z, Out<float> to) const {
    const auto row = rows.row(given...);
    const float diagonal = row.diagonal();
    to = std::fma(sweep_factor<Rows>(weight, diagonal), b - row.times(z),
                  either(Rows::is_unknown(diagonal), z(0), 0.0F));
  }
};

template <class Rows, class... Given>
struct Defect {
  Rows rows;

  YOKE_FUNCTION void operator()(Given... given, float b, Star<float, 1> z, Out<float> to) const {
    const auto row = rows.row(given...);
    to = either(Rows::is_unknown(row.diagonal()), b - row.times(z), 0.0F);
  }
};

template <class Rows, class... Given>
struct Energy {
  Rows rows;

  YOKE_FUNCTION void operator()(Given... given, float b, Star<float, 1> p, Sum<double> slope,
                                Sum<double> energy) const {
    const double own = p(0);
    slope.add(own * b);
    energy.add(own * rows.row(given...).times(p));
  }
};

/// `Given` is a Shares for each axis.
template <class... Given>
struct Restrict {
  static constexpr int n = sizeof...(Given);

  YOKE_FUNCTION void operator()(Given... given, Finer<float> fine, Out<float> coarse) const {
    const Shares shares[] = {given...};
    coarse = mix<0>(shares, fine, 0);
  }

  /// The weighted sum over the children whose bits for the axes before `Axis` are `child`.
  template <int Axis>
  YOKE_FUNCTION static float mix(const Shares* shares, const Finer<float>& fine, int child) {
    if constexpr (Axis == n) {
      return child_of<n>(fine, child);
    } else {
      return std::fma(shares[Axis].first, mix<Axis + 1>(shares, fine, 2 * child),
                      shares[Axis].second * mix<Axis + 1>(shares, fine, 2 * child + 1));
    }
  }
};

/// This also writes cells that are not unknowns. That is harmless: nothing is linked to them, and the next sweep clears
/// them.
struct AddCorrection {
  YOKE_FUNCTION void operator()(Coarser<float> coarse, float& fine) const { fine += coarse(0); }
};

}  // namespace yoke::detail::solve
