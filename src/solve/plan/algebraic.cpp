#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "solve/plan/algebraic.hpp"
#include "solve/plan/chebyshev.hpp"

namespace yoke::detail::solve {
namespace {

/// A link is strong for a row if it is at least this share of the row's strongest.
constexpr double strong_share = 0.25;
constexpr int no_aggregate = -1;

/// Each row's strongest link. Its value is 0 if the diagonal dominates the row so much that smoothing alone is enough.
std::vector<Sparse::Entry> strongest_links(const Sparse& matrix) {
  std::vector<Sparse::Entry> strongest(matrix.rows(), {0, 0});
  for (int row = 0; row < matrix.rows(); ++row) {
    double total = 0;
    for (const auto& [value, column] : matrix[row]) {
      if (column == row) continue;
      total += std::abs(value);
      if (-value > strongest[row].value) strongest[row] = {-value, column};
    }
    if (total < 0.1 * matrix.diagonal(row)) strongest[row].value = 0;
  }
  return strongest;
}

/// Groups rows whose links are strong for both ends into aggregates. Any other row joins the aggregate to which it has
/// the strongest link.
std::vector<int> aggregate(const Sparse& matrix, const std::vector<Sparse::Entry>& strongest) {
  std::vector<int> aggregates(matrix.rows(), no_aggregate);
  int count = 0;
  std::vector<int> partners;
  for (int row = 0; row < matrix.rows(); ++row) {
    partners.clear();
    for (const auto& [value, column] : matrix[row]) {
      const auto [weaker, stronger] = std::minmax(strongest[row].value, strongest[column].value);
      if (column != row && weaker > 0 && -value >= strong_share * stronger) partners.push_back(column);
    }
    const auto is_taken = [&](int other) { return aggregates[other] != no_aggregate; };
    if (partners.empty() || is_taken(row) || std::ranges::any_of(partners, is_taken)) continue;
    for (const int partner : partners) aggregates[partner] = count;
    aggregates[row] = count++;
  }
  for (bool grew = true; grew;) {
    grew = false;
    const std::vector<int> before = aggregates;
    for (int row = 0; row < matrix.rows(); ++row) {
      double best = strong_share * strongest[row].value;
      for (const auto& [value, column] : matrix[row]) {
        if (before[row] != no_aggregate || before[column] == no_aggregate || best == 0 || -value < best) continue;
        best = -value;
        aggregates[row] = before[column];
        grew = true;
      }
    }
  }
  return aggregates;
}

/// The interpolation: constant on each aggregate, and then smoothed by one Jacobi step along the strong links.
Sparse interpolation_for(const Sparse& matrix) {
  const std::vector<Sparse::Entry> strongest = strongest_links(matrix);
  const std::vector<int> aggregates = aggregate(matrix, strongest);
  Sparse interpolation(std::ranges::max(aggregates) + 1);
  std::vector<Sparse::Entry> entries;
  for (int row = 0; row < matrix.rows(); ++row) {
    const double step = 2 / (3 * matrix.diagonal(row));
    for (const auto& [value, column] : matrix[row]) {
      const int aggregate = aggregates[-value >= strong_share * strongest[row].value ? column : row];
      if (aggregate != no_aggregate) entries.push_back({(column == row ? 1 : 0) - step * value, aggregate});
    }
    interpolation.add_row(entries);
  }
  return interpolation;
}

/// Two smoothing steps from a zero guess, as one matrix. Scaling by the rows' 1-norms leaves no eigenvalue above 1.
Sparse smoother_for(const Sparse& matrix) {
  constexpr auto weights = chebyshev_weights<2>(0.15, 1);
  std::vector<double> norms(matrix.rows());
  for (int row = 0; row < matrix.rows(); ++row) {
    for (const Sparse::Entry& entry : matrix[row]) norms[row] += std::abs(entry.value);
  }
  Sparse smoother(matrix.rows());
  std::vector<Sparse::Entry> entries;
  for (int row = 0; row < matrix.rows(); ++row) {
    for (const auto& [value, column] : matrix[row]) {
      const double both = column == row ? weights[0] + weights[1] : 0;
      entries.push_back({(both - weights[0] * weights[1] * value / norms[column]) / norms[row], column});
    }
    smoother.add_row(entries);
  }
  return smoother;
}

class Planner {
 public:
  CoarsePlan plan(const Network& network) && {
    CoarseSystem system = system_of(network);
    plan_ = {network.size, std::move(system.rows), "by its inverse"};
    add_levels(std::move(system.matrix));
    const Level& top = levels_.front();
    if (levels_.size() == 1) {
      plan_.right_side = top.right_side;
      plan_.solution = top.solution;
      add_cycle(0);
      return std::move(plan_);
    }
    plan_.method = fmt::format("by algebraic multigrid, with {} unknowns", fmt::join(level_rows_, ", "));
    // Four Chebyshev-weighted cycles are nearly exact. Unlike conjugate gradients they are a linear operator, as a
    // preconditioner must be.
    plan_.right_side = plan_.add_vector(level_rows_.front());
    plan_.solution = plan_.add_vector(level_rows_.front());
    bool is_first = true;
    for (const double weight : chebyshev_weights<4>(0.2, 1)) {
      add(is_first ? Product{top.right_side, -1, 1, top.identity, plan_.right_side}
                   : Product{top.right_side, plan_.right_side, -1, top.matrix, plan_.solution});
      add_cycle(0);
      add({plan_.solution, is_first ? -1 : plan_.solution, weight, top.identity, top.solution});
      is_first = false;
    }
    return std::move(plan_);
  }

 private:
  struct Level {
    int right_side;
    int solution;
    int residual;
    int smoother = 0;  ///< on the last level, the inverse
    int matrix = 0;
    int interpolation = 0;
    int restriction = 0;
    int identity = 0;
  };

  void add_levels(Sparse matrix) {
    while (true) {
      const int rows = matrix.rows();
      level_rows_.push_back(rows);
      Level& level =
          levels_.emplace_back(Level{plan_.add_vector(rows), plan_.add_vector(rows), plan_.add_vector(rows)});
      if (rows <= most_inverted_rows) {
        level.smoother = plan_.add_matrix(inverse(matrix));
        return;
      }
      Sparse interpolation = interpolation_for(matrix);
      Sparse restriction = transposed(interpolation);
      Sparse coarse = restriction * (matrix * interpolation);
      if (levels_.size() == 1) level.identity = plan_.add_matrix(diagonal_matrix(std::vector(rows, 1.0)));
      level.smoother = plan_.add_matrix(smoother_for(matrix));
      level.interpolation = plan_.add_matrix(std::move(interpolation));
      level.restriction = plan_.add_matrix(std::move(restriction));
      level.matrix = plan_.add_matrix(std::exchange(matrix, std::move(coarse)));
    }
  }

  void add_cycle(std::size_t number) {  // NOLINT(misc-no-recursion): a V-cycle
    const Level& level = levels_[number];
    add({level.solution, -1, 1, level.smoother, level.right_side});
    if (number + 1 == levels_.size()) return;
    const Product take_residual{level.residual, level.right_side, -1, level.matrix, level.solution};
    add(take_residual);
    add({levels_[number + 1].right_side, -1, 1, level.restriction, level.residual});
    add_cycle(number + 1);
    add({level.solution, level.solution, 1, level.interpolation, levels_[number + 1].solution});
    add(take_residual);
    add({level.solution, level.solution, 1, level.smoother, level.residual});
  }

  void add(const Product& product) { plan_.products.emplace_back(product); }

  std::vector<Level> levels_;
  std::vector<int> level_rows_;
  CoarsePlan plan_;
};

}  // namespace

CoarsePlan plan_algebraic(const Network& network) { return Planner().plan(network); }

}  // namespace yoke::detail::solve
