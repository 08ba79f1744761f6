#pragma once

#include "relaxation/relaxation.hpp"

namespace yoke::apps {

/// Sums the squares of h²(∇²u − f), which it works out in double. For float and double, in 2D and 3D.
template <class T, int N>
Action squared_residual(const Grid<N>& grid, const Field<T>& u, const Reduction<double>& squares,
                        const std::optional<RightHandSide<T>>& rhs);

}  // namespace yoke::apps
