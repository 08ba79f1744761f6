#pragma once

// The stages of the Contract tests, apart so that only they need a GPU's compiler.

#include <yoke/stencil/points.hpp>
#include <yoke/stencil/step.hpp>

namespace yoke::test {

/// Replaces u by its cell at an offset, whatever the Star of radius 1 declares. The offset is (0, 0) unless the
/// coefficient is 1.
Action peek(const Grid<2>& grid, const Field<float>& u, const Field<float>& coefficient, int dy, int dx);
/// Reads a diagonal of a Star, at a constant offset.
Action diagonal(const Grid<3>& grid, const Field<float>& u);
/// Copies u, and sums its squares.
Action squares(const Grid<2>& grid, const Field<float>& u, const Reduction<double>& sum);
Action squares_in_place(const Grid<2>& grid, const Field<float>& u, const Reduction<double>& sum);
/// Moves u one cell along x. `repeats` times a cell, it counts the cell if that is positive, and adds its square.
Action repeat_terms(const Grid<2>& grid, const Field<float>& u, const Reduction<std::int64_t>& positive,
                    const Reduction<double>& sum);
inline constexpr int repeats = 2000;
/// Counts each cell as many times as it says.
Action count_up(const Grid<2>& grid, const Field<int>& times, const Reduction<std::int64_t>& count);
Action integers(const Grid<2>& grid, const Field<std::int64_t>& u, const Reduction<std::int64_t>& sum,
                const Reduction<std::int64_t>& most);
/// Adds the square of each positive cell, and the others as they are.
Action integer_squares(const Grid<2>& grid, const Field<std::int64_t>& u, const Reduction<std::int64_t>& sum);
/// Adds `amount` to u, and six terms a cell to the sum: one each of 1 to 6 times the new value.
Action add(const Grid<2>& grid, const Field<double>& u, const Measure& amount, const Reduction<double>& sum);
Action sample_one_cell(const Field<double>& u, const Traces<double>& traces);
/// Sets u to 840 over `divisor`, which the functor takes as an int.
Action divide(const Grid<2>& grid, const Field<double>& u, const Measure& divisor);

}  // namespace yoke::test
