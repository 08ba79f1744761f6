#pragma once

// The usual multigrid transfers between a grid and one coarsened from it. They are for cell-centred fields, and throw
// InputError for a field on the faces along a coarsened axis. Use Finer and Coarser to write other transfers.

#include <yoke/stencil/stage.hpp>

namespace yoke {
namespace detail {

/// Throws InputError if either field lies on the faces along a coarsened axis, because the weights assume cell centres.
void check_centred(const char* transfer, const AnyField& fine, const AnyField& coarse);

/// Applies `Weights::mix` along x, then y, then z, so that the order of the sums is fixed.
template <int N, int Axis = 0, class Weights, class Field>
YOKE_FUNCTION auto mix_axes(const Weights& weights, const Field& field, Index<3> offset = {}) {
  if constexpr (Axis == N) {
    return field(static_cast<int>(offset[0]), static_cast<int>(offset[1]), static_cast<int>(offset[2]));
  } else {
    const auto first = mix_axes<N, Axis + 1>(weights, field, offset);
    if (field.ratio(Axis) == 1) return first;
    offset[3 - N + Axis] = weights.second_offset(Axis);
    return weights.mix(first, mix_axes<N, Axis + 1>(weights, field, offset));
  }
}

template <int N, class From, class To>
struct MeanOfChildren {
  YOKE_FUNCTION void operator()(Finer<From> fine, Out<To> coarse) const {
    coarse = static_cast<To>(mix_axes<N>(*this, fine));
  }
  YOKE_FUNCTION static int second_offset(int /*axis*/) { return 1; }
  YOKE_FUNCTION static From mix(From first, From second) { return (first + second) / 2; }
};

template <int N, class From, class To>
struct Interpolate {
  /// A child lies a quarter of a coarse cell from its parent's centre.
  struct Weights {
    Index<N> child;

    [[nodiscard]] YOKE_FUNCTION int second_offset(int axis) const { return child[axis] % 2 == 0 ? -1 : 1; }
    YOKE_FUNCTION static From mix(From parent, From neighbour) { return (3 * parent + neighbour) / 4; }
  };

  bool adds;

  YOKE_FUNCTION void operator()(Index<N> at, Coarser<From, 1> coarse, To& fine) const {
    const auto value = static_cast<To>(mix_axes<N>(Weights{at}, coarse));
    fine = adds ? fine + value : value;
  }
};

}  // namespace detail

inline namespace YOKE_COMPILER_NAMESPACE {

/// Sets each cell of `box`, on the coarse grid, to the mean of its children. On an axis of odd size the last cell's
/// second child lies beyond the side, so `fine` then needs a boundary there.
template <int N, class From, class To>
Action restriction(const Box<N>& box, const Field<From>& fine, const Field<To>& coarse) {
  detail::check_centred("restriction", fine, coarse);
  return stage(box, detail::MeanOfChildren<N, From, To>{}, fine, coarse);
}

/// Sets each cell of `box`, on the fine grid, by linear interpolation between the centres of the coarse cells. That
/// reads one cell beyond each side, so `coarse` needs boundaries.
template <int N, class From, class To>
Action interpolation(const Box<N>& box, const Field<From>& coarse, const Field<To>& fine) {
  detail::check_centred("interpolation", fine, coarse);
  return stage(box, detail::Interpolate<N, From, To>{false}, coarse, fine);
}

/// Like `interpolation`, but adds the result to `fine`, as the correction of a multigrid cycle does.
template <int N, class From, class To>
Action add_interpolation(const Box<N>& box, const Field<From>& coarse, const Field<To>& fine) {
  detail::check_centred("add_interpolation", fine, coarse);
  return stage(box, detail::Interpolate<N, From, To>{true}, coarse, fine);
}

}  // namespace YOKE_COMPILER_NAMESPACE
}  // namespace yoke
