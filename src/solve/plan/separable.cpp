#include <algorithm>
#include <cmath>

#include "solve/plan/eigenvectors.hpp"
#include "solve/plan/separable.hpp"

namespace yoke::detail::solve {
namespace {

struct Modes {
  std::vector<double> eigenvalues;
  /// As an AxisProduct's matrices.
  std::vector<double> from_cells;
  std::vector<double> to_cells;
};

/// The eigenmodes of the `count` unknowns from `first` on. The equations are per unit volume, so scaling by the square
/// roots of the widths makes the matrix symmetric.
Modes modes_along(const Axis& axis, const Widths& widths, int first, int count) {
  const std::vector<AxisLinks> links = uniform_links(axis, widths);
  const auto root = [&](int cell) { return std::sqrt(widths[first + cell]); };
  std::vector<double> matrix(std::size_t{1} * count * count);
  for (int cell = 0; cell < count; ++cell) {
    const AxisLinks& link = links[first + cell];
    matrix[cell * count + cell] += link.low + link.high;
    if (link.low_is_wall) continue;
    const int before = (cell + count - 1) % count;
    const double entry = link.low * root(cell) / root(before);
    matrix[cell * count + before] -= entry;
    matrix[before * count + cell] -= entry;
  }

  const auto [values, vectors] = eigensystem_of(std::move(matrix), count);
  Modes modes{values, vectors, vectors};
  // Without a fixed side, the least eigenvalue is exactly 0. Its rounding error could outweigh a more weakly coupled
  // axis.
  if (!is_fixed(axis.low) && !is_fixed(axis.high)) *std::ranges::min_element(modes.eigenvalues) = 0;
  for (int mode = 0; mode < count; ++mode) {
    for (int cell = 0; cell < count; ++cell) {
      modes.from_cells[cell * count + mode] = vectors[mode * count + cell] * root(cell);
      modes.to_cells[mode * count + cell] = vectors[mode * count + cell] / root(cell);
    }
  }
  return modes;
}

}  // namespace

CoarsePlan plan_separable(const Problem& problem, const LevelShape& shape) {
  const Box<3> unknowns = shape.unknowns();
  const auto count = static_cast<int>(unknowns.cells());
  CoarsePlan plan{.size = shape.whole().end, .method = "in the eigenvectors of its axes"};
  for (int cell = 0, row = 0; cell < shape.whole().cells(); ++cell)
    plan.rows.push_back(unknowns.contains(shape.whole().nth_cell(cell)) ? row++ : -1);

  std::array<Modes, 3> modes;
  for (int axis = 0; axis < 3; ++axis) {
    const bool repeats =
        axis > 0 && problem.axes[axis] == problem.axes[axis - 1] && shape.widths[axis] == shape.widths[axis - 1];
    modes[axis] = repeats ? modes[axis - 1]
                          : modes_along(problem.axes[axis], shape.widths[axis], static_cast<int>(unknowns.begin[axis]),
                                        static_cast<int>(unknowns.extent(axis)));
  }
  std::vector<double> inverses;
  for (int number = 0; number < count; ++number) {
    const Index<3> mode = unknowns.nth_cell(number) - unknowns.begin;
    const double sum = modes[0].eigenvalues[mode[0]] + modes[1].eigenvalues[mode[1]] + modes[2].eigenvalues[mode[2]];
    inverses.push_back(sum > 0 ? 1 / (sum + problem.screening) : 0);
  }

  plan.solution = plan.right_side = plan.add_vector(count);
  const auto transform = [&](std::vector<double> Modes::* matrix) {
    for (int axis = 3 - problem.dimensions; axis < 3; ++axis) {
      const int input = std::exchange(plan.solution, plan.add_vector(count));
      const auto length = static_cast<int>(unknowns.extent(axis));
      plan.products.emplace_back(AxisProduct{plan.solution, input, length, count / length, modes[axis].*matrix});
    }
  };
  transform(&Modes::from_cells);
  plan.products.emplace_back(
      Product{.output = plan.solution, .matrix = plan.add_matrix(diagonal_matrix(inverses)), .input = plan.solution});
  transform(&Modes::to_cells);
  return plan;
}

}  // namespace yoke::detail::solve
