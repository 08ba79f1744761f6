#include <yoke/stencil/stage.hpp>

#include "relaxation/residual.hpp"

namespace yoke::apps {

template <class T, int N>
struct Residual {
  double spacing_squared;

  YOKE_FUNCTION void operator()(Star<T, 1> u, T f, Sum<double> squares) const {
    const double centre = u(0);
    double sum = (u(0, 0, 1) - centre) + (u(0, 0, -1) - centre) + (u(0, 1, 0) - centre) + (u(0, -1, 0) - centre);
    if constexpr (N == 3) sum = sum + (u(1, 0, 0) - centre) + (u(-1, 0, 0) - centre);
    squares.add_square(sum - spacing_squared * f);
  }
};

template <class T, int N>
Action squared_residual(const Grid<N>& grid, const Field<T>& u, const Reduction<double>& squares,
                        const std::optional<RightHandSide<T>>& rhs) {
  // Without a right-hand side, u stands in for it with no weight, which saves a second set of kernels.
  const Residual<T, N> residual{rhs ? rhs->spacing * rhs->spacing : 0};
  return stage(grid.interior(1), residual, u, rhs ? rhs->values : u, squares);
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
