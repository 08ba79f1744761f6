#pragma once

#include <cmath>
#include <numbers>

#include <yoke/stencil/step.hpp>

#include "relaxation/relaxation.hpp"

namespace yoke::apps {

/// The problem of NVIDIA's multi-gpu-programming-models: zeros between two walls that hold one period of a sine. Its
/// first and last rows are periodic images, so the grid has the ny - 2 rows between them.
template <class T>
struct ReferenceProblem {
  /// Takes no memory yet.
  ReferenceProblem(const Team& team, std::int64_t rows, std::int64_t columns, const StepOptions& options)
      : ny(rows),
        grid(team, {rows - 2, columns}, {periodic, bounded}),
        u(grid, "u"),
        step({relaxation(grid, u, change)}, options) {}

  /// The walls' value in one of the ny rows.
  [[nodiscard]] T wall(std::int64_t row) const {
    return static_cast<T>(
        std::sin(2.0 * std::numbers::pi_v<T> * static_cast<double>(row) / static_cast<double>(ny - 1)));
  }

  void set_up() {
    step.prepare(change <= 0);
    for (const Side side : {Side::low, Side::high}) {
      u.fill(grid.face(1, side), [&](const Index<2>& at) { return wall(at[0] + 1); });
    }
  }

  std::int64_t ny;
  Grid<2> grid;
  Field<T> u;
  Reduction<double> change;
  Step step;
};

}  // namespace yoke::apps
