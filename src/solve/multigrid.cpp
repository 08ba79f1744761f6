#include <fmt/core.h>

#include <yoke/core/index.hpp>

#include "solve/gathers/coarse_solver.hpp"
#include "solve/multigrid.hpp"
#include "solve/plan/algebraic.hpp"
#include "solve/plan/chebyshev.hpp"
#include "solve/plan/separable.hpp"

namespace yoke::detail::solve {
namespace {

/// The Jacobi operator's eigenvalues are at most 2. The finest level's sweeps must damp the highest frequencies most,
/// since those dominate the residual. A coarser level's sweeps cover lower eigenvalues too, to make up for the
/// piecewise-constant interpolation.
constexpr std::array<double, 4> sweep_weights(std::size_t level) {
  return chebyshev_weights<4>(level == 0 ? 0.5 : 0.25, 2);
}

/// A grid of any dimensions that can be coarsened.
struct LevelGrid : AnyGrid {
  explicit LevelGrid(const AnyGrid& grid) : AnyGrid(grid) {}

  [[nodiscard]] LevelGrid coarsened(const Index<3>& halved) const {
    std::vector<int> axes;
    for (int axis = 0; axis < domain().dimensions; ++axis) {
      if (halved[axis_in_3d(axis)] != 0) axes.push_back(axis);
    }
    return LevelGrid(coarsened_along(axes));
  }
};

struct Level {
  LevelShape shape;
  LevelGrid grid;
  Field<float> right_side;
  Field<float> correction;
  Field<float> defect;
  std::shared_ptr<const Operator> matrix;
};

class Builder {
 public:
  Builder(const Stages& stages, const AnyGrid& grid, const Equation& equation, const Coarsest& coarsest)
      : stages_(stages), equation_(equation), problem_(equation_.problem) {
    for (LevelShape& shape : plan_levels(problem_, coarsest)) {
      const LevelGrid own = levels_.empty() ? LevelGrid(grid) : levels_.back().grid.coarsened(shape.halved);
      const std::size_t number = levels_.size();
      levels_.push_back({std::move(shape), own, field(own, "residual", number), field(own, "correction", number),
                         field(own, "defect", number)});
    }
  }

  Multigrid build(const Field<std::uint8_t>& kinds, const StepOptions& options) && {
    CoarsePlan coarse = equation_.resistivity ? plan_algebraic(set_up_varying(kinds, options)) : set_up_uniform();
    Multigrid multigrid{levels_.front().right_side, levels_.front().correction, finest_};
    for (const Level& level : levels_)
      multigrid.levels.push_back(to_string(level.shape.whole().end, problem_.dimensions));
    multigrid.levels.back() += ", solved on every device " + coarse.method;
    for (std::size_t level = 0; level + 1 < levels_.size(); ++level) append(multigrid.cycle, descent(level));
    multigrid.cycle.push_back(coarse_solve(std::move(coarse), levels_.back().right_side, levels_.back().correction));
    for (std::size_t level = levels_.size() - 1; level-- > 0;) append(multigrid.cycle, ascent(level));
    return multigrid;
  }

 private:
  [[nodiscard]] Field<float> field(const AnyGrid& grid, std::string_view name, std::size_t level) const {
    const std::string full = fmt::format("{} {}", name, level);
    return level == 0 ? finest_field(grid, equation_, full) : scratch_field<float>(grid, problem_, full);
  }

  CoarsePlan set_up_uniform() {
    levels_.front().matrix = finest_ = stages_.constant_operator(equation_);
    for (std::size_t number = 1; number + 1 < levels_.size(); ++number)
      levels_[number].matrix = stages_.uniform_operator(levels_[number].grid, problem_, levels_[number].shape);
    return plan_separable(problem_, levels_.back().shape);
  }

  Network set_up_varying(const Field<std::uint8_t>& kinds, const StepOptions& options) {
    std::vector<Action> actions;
    std::vector<Field<Links>> links;
    for (std::size_t number = 0; number < levels_.size(); ++number) {
      Level& level = levels_[number];
      links.push_back(scratch_field<Links>(level.grid, problem_, fmt::format("links {}", number)));
      actions.push_back(number == 0
                            ? stages_.fill_links(equation_, links[0], kinds)
                            : stages_.coarsen_links(level.grid, merges(number), links[number - 1], links[number]));
      Coefficients coefficients{field(level.grid, "walls", number)};
      for (int axis = 0; axis < problem_.dimensions; ++axis)
        coefficients.faces.push_back(field(level.grid, fmt::format("faces {} of", axis), number));
      actions.push_back(stages_.fill_coefficients(problem_.screening, links[number], coefficients));
      const std::shared_ptr matrix = stages_.varying_operator(level.shape.unknowns(), coefficients);
      level.matrix = matrix;
      if (number == 0) finest_ = matrix;
    }
    run_once(actions, options);
    return network_of(links.back());
  }

  [[nodiscard]] std::array<std::vector<Merge>, 3> merges(std::size_t level) const {
    std::array<std::vector<Merge>, 3> all;
    for (int axis = 0; axis < 3; ++axis)
      all[axis] =
          merge_factors(problem_.axes[axis], levels_[level - 1].shape.widths[axis], levels_[level].shape.widths[axis]);
    return all;
  }

  [[nodiscard]] Network network_of(const Field<Links>& links) const {
    const Box<3> whole = levels_.back().shape.whole();
    Network network{whole.end};
    for (const Links& cell : problem_.dimensions == 3 ? links.gather(whole) : links.gather(last_axes<2>(whole))) {
      network.cells.push_back({.faces = {cell.faces[0], cell.faces[1], cell.faces[2]},
                               .wall = static_cast<double>(cell.walls[0]) + cell.walls[1] + cell.walls[2],
                               .screening = problem_.screening * cell.volume});
    }
    return network;
  }

  static void add_sweeps(const Level& level, std::span<const double> weights, std::vector<Action>& actions) {
    for (const double weight : weights)
      actions.push_back(level.matrix->sweep(weight, level.right_side, level.correction));
  }

  [[nodiscard]] std::vector<Action> descent(std::size_t number) const {
    const Level& fine = levels_[number];
    const Level& coarse = levels_[number + 1];
    const std::array weights = sweep_weights(number);
    std::vector actions = fine.matrix->first_sweeps(weights[0], weights[1], fine.right_side, fine.correction);
    add_sweeps(fine, std::span(weights).subspan(2), actions);
    actions.push_back(fine.matrix->defect(fine.right_side, fine.correction, fine.defect));
    // With constant k, each equation is per unit volume, so that its coefficients vary along one axis each and fit in
    // profiles. Restriction then takes a mean, and otherwise a sum.
    std::array<std::vector<Shares>, 3> shares;
    for (int axis = 0; axis < 3; ++axis)
      shares[axis] = restriction_shares(fine.shape.widths[axis], coarse.shape.widths[axis], !equation_.resistivity);
    actions.push_back(
        stages_.restriction(coarse.grid, coarse.shape.unknowns(), shares, fine.defect, coarse.right_side));
    return actions;
  }

  [[nodiscard]] std::vector<Action> ascent(std::size_t number) const {
    const Level& fine = levels_[number];
    std::vector actions{stages_.add_correction(fine.shape.unknowns(), levels_[number + 1].correction, fine.correction)};
    add_sweeps(fine, sweep_weights(number), actions);
    return actions;
  }

  const Stages& stages_;
  const Equation& equation_;
  const Problem& problem_;
  std::vector<Level> levels_;
  std::shared_ptr<const FinestOperator> finest_;
};

}  // namespace

Multigrid make_multigrid(const Stages& stages, const AnyGrid& grid, const Equation& equation, const Coarsest& coarsest,
                         const Field<std::uint8_t>& kinds, const StepOptions& options) {
  return Builder(stages, grid, equation, coarsest).build(kinds, options);
}

Field<float> finest_field(const AnyGrid& grid, const Equation& equation, const std::string& name) {
  using Kind = SideRule::Kind;
  return scratch_field<float>(grid, equation.problem, name, [&](End end) {
    if (end == End::fixed_cell) return Kind::none;  // no stage reads beyond it
    // Where k varies, the boundary conditions are in the coefficients, so the field is simply zero beyond the sides.
    if (equation.resistivity || end == End::fixed_beyond) return Kind::fixed;
    return end == End::zero_flux ? Kind::nearest : Kind::odd_mirror;
  });
}

}  // namespace yoke::detail::solve
