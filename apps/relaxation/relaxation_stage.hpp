#pragma once

// Jacobi's method, written as any user of the library would write it.

#include <yoke/stencil/stage.hpp>

#include "relaxation/relaxation.hpp"

namespace yoke::apps {

template <class T, int N>
struct Laplace {
  YOKE_FUNCTION static T neighbours(Star<T, 1> u) {
    const T in_plane = u(0, 0, 1) + u(0, 0, -1) + u(0, 1, 0) + u(0, -1, 0);
    if constexpr (N == 2) return in_plane;
    return in_plane + u(1, 0, 0) + u(-1, 0, 0);
  }

  YOKE_FUNCTION static void update(T sum, Star<T, 1> u, Out<T> next, Sum<double> change) {
    const T value = T{1} / (2 * N) * sum;
    change.add_square(value - u(0));
    next = value;
  }

  YOKE_FUNCTION void operator()(Star<T, 1> u, Out<T> next, Sum<double> change) const {
    update(neighbours(u), u, next, change);
  }
};

template <class T, int N>
struct Poisson {
  T spacing_squared;

  YOKE_FUNCTION void operator()(Star<T, 1> u, T f, Out<T> next, Sum<double> change) const {
    Laplace<T, N>::update(Laplace<T, N>::neighbours(u) - spacing_squared * f, u, next, change);
  }
};

template <class T, int N>
Action relaxation_stage(const Grid<N>& grid, const Field<T>& u, const Reduction<double>& change,
                        const std::optional<RightHandSide<T>>& rhs) {
  if (!rhs) return stage(grid.interior(1), Laplace<T, N>{}, u, next(u), change);
  const Poisson<T, N> poisson{static_cast<T>(rhs->spacing * rhs->spacing)};
  return stage(grid.interior(1), poisson, u, rhs->values, next(u), change);
}

}  // namespace yoke::apps
