#pragma once

#include <yoke/stencil/access.hpp>

namespace yoke::detail::solve {

/// The value at an offset along one of three axes.
template <class Field>
YOKE_FUNCTION auto along(const Field& field, int axis, int offset) {
  return field(axis == 0 ? offset : 0, axis == 1 ? offset : 0, axis == 2 ? offset : 0);
}

/// Reads one child of a coarse cell. `child` has a bit for each axis, with x in the lowest. Along an axis that was not
/// halved, both children are the same cell.
template <int N, class T>
YOKE_FUNCTION T child_of(const Finer<T>& fine, int child) {
  int offsets[3]{};
  YOKE_UNROLL
  for (int axis = 0; axis < N; ++axis) offsets[3 - N + axis] = (child >> (N - 1 - axis) & 1) * (fine.ratio(axis) - 1);
  return fine(offsets[0], offsets[1], offsets[2]);
}

/// A branch-free `?:`. Compilers turn the operator into branches, and then do not vectorise the functor.
template <class Real>
YOKE_FUNCTION Real either(bool condition, Real if_true, Real if_false) {
  std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t> bits[2]{};
  std::memcpy(bits, &if_true, sizeof(Real));
  std::memcpy(bits + 1, &if_false, sizeof(Real));
  bits[1] ^= (bits[0] ^ bits[1]) & -static_cast<int>(condition);
  std::memcpy(&if_false, bits + 1, sizeof(Real));
  return if_false;
}

/// Whether a resistivity is that of an unknown.
YOKE_FUNCTION bool is_unknown(double resistivity) { return either(resistivity < infinity(), resistivity, 0.0) > 0; }

/// The harmonic mean of two cells' k.
YOKE_FUNCTION double conductance(double resistivity, double other) {
  return 2 / (std::fabs(resistivity) + std::fabs(other));
}

}  // namespace yoke::detail::solve
