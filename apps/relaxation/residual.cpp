#include <yoke/stencil/stage.hpp>

#include "relaxation/residual.hpp"

namespace yoke::apps {

template <class T, int N>
struct LaplaceResidual {
  YOKE_FUNCTION static double of(Star<T, 1> u) {
    const double centre = u(0);
    const double in_plane =
        (u(0, 0, 1) - centre) + (u(0, 0, -1) - centre) + (u(0, 1, 0) - centre) + (u(0, -1, 0) - centre);
    if constexpr (N == 2) return in_plane;
    return in_plane + (u(1, 0, 0) - centre) + (u(-1, 0, 0) - centre);
  }

  YOKE_FUNCTION void operator()(Star<T, 1> u, Sum<double> squares) const { squares.add_square(of(u)); }
};

template <class T, int N>
struct PoissonResidual {
  double spacing_squared;

  YOKE_FUNCTION void operator()(Star<T, 1> u, T f, Sum<double> squares) const {
    squares.add_square(LaplaceResidual<T, N>::of(u) - spacing_squared * f);
  }
};

template <class T, int N>
Action squared_residual(const Grid<N>& grid, const Field<T>& u, const Reduction<double>& squares,
                        const std::optional<RightHandSide<T>>& rhs) {
  if (!rhs) return stage(grid.interior(1), LaplaceResidual<T, N>{}, u, squares);
  return stage(grid.interior(1), PoissonResidual<T, N>{rhs->spacing * rhs->spacing}, u, rhs->values, squares);
}

template Action squared_residual(const Grid<2>&, const Field<float>&, const Reduction<double>&,
                                 const std::optional<RightHandSide<float>>&);
template Action squared_residual(const Grid<2>&, const Field<double>&, const Reduction<double>&,
                                 const std::optional<RightHandSide<double>>&);
template Action squared_residual(const Grid<3>&, const Field<float>&, const Reduction<double>&,
                                 const std::optional<RightHandSide<float>>&);
template Action squared_residual(const Grid<3>&, const Field<double>&, const Reduction<double>&,
                                 const std::optional<RightHandSide<double>>&);

}  // namespace yoke::apps
