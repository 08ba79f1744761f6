#include "relaxation/relaxation_stage.hpp"

namespace yoke::apps {

template <class T>
Action relaxation(const Grid<2>& grid, const Field<T>& u, const Reduction<double>& change,
                  const std::optional<RightHandSide<T>>& rhs) {
  return relaxation_stage(grid, u, change, rhs);
}

template Action relaxation(const Grid<2>&, const Field<float>&, const Reduction<double>&,
                           const std::optional<RightHandSide<float>>&);
template Action relaxation(const Grid<2>&, const Field<double>&, const Reduction<double>&,
                           const std::optional<RightHandSide<double>>&);

}  // namespace yoke::apps
