#pragma once

#include <optional>

#include <yoke/stencil/action.hpp>

namespace yoke::apps {

/// The f of ∇²u = f.
template <class T>
struct RightHandSide {
  Field<T> values;
  double spacing = 1;
};

/// A Jacobi sweep of `u`, which adds its squared change to `change`. For float and double.
template <class T>
Action relaxation(const Grid<2>& grid, const Field<T>& u, const Reduction<double>& change,
                  const std::optional<RightHandSide<T>>& rhs = {});
template <class T>
Action relaxation(const Grid<3>& grid, const Field<T>& u, const Reduction<double>& change,
                  const std::optional<RightHandSide<T>>& rhs = {});

}  // namespace yoke::apps
