#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "solve/plan/algebraic.hpp"
#include "solve/plan/separable.hpp"
#include "solve/system.hpp"
#include "solve/trial.hpp"

namespace yoke::detail::solve {
namespace {

constexpr double safety = 2;
/// A trial that needs more iterations than this shows that the coarse grids merge cells that should stay separate.
constexpr std::int64_t good_trial_iterations = 15;

/// The candidate sizes of the coarsest grid, in increasing order. Algebraic multigrid takes over from that grid. It
/// copes with any obstacle, but costs several times as much per cell, and is not divided among the devices.
std::vector<std::int64_t> coarsest_sizes(const Equation& equation) {
  constexpr std::int64_t usual = 32'768;
  const std::int64_t least =
      equation.problem.dimensions == 3 ? usual : std::clamp<std::int64_t>(equation.unknowns.cells() / 16, 2048, usual);
  std::vector<std::int64_t> sizes;
  for (const std::int64_t most : {least, std::int64_t{140'000}, std::int64_t{1'100'000}}) {
    const std::int64_t cells = plan_levels(equation.problem, {most}).back().whole().cells();
    if (sizes.empty() || cells > sizes.back()) sizes.push_back(cells);
  }
  return sizes;
}

class Maker {
 public:
  Maker(const Stages& stages, const AnyGrid& grid, const Setting& setting, const PoissonOptions& options)
      : grid_(grid),
        options_(options),
        kinds_(grid, "kinds"),
        system_{stages, setting, finest_field(grid, setting.equation, "search direction")} {}

  System make() && {
    if (system_.setting.is_benign()) {
      make_cycle(is_uniform() ? largest_separable : Coarsest{most_inverted_rows});
      system_.trust.hiding = safety * std::sqrt(system_.setting.contrast);
    } else {
      const Trial trial = choose_cycle_by_trial();
      system_.trust.hiding = safety * trial.hiding;
      system_.trust.patience = std::max(system_.trust.patience, trial.iterations);
    }
    // Measured on grids up to 65536 cells long, the masking is at most half the square root of the length, and only
    // briefly.
    const auto length = static_cast<double>(std::ranges::max(grid_.domain().size.at));
    system_.trust.masking = std::max(std::sqrt(length) / 8, 1.0);
    return std::move(system_);
  }

 private:
  [[nodiscard]] bool is_uniform() const { return !system_.setting.equation.resistivity; }

  void make_cycle(const Coarsest& coarsest) {
    const bool is_first = !system_.multigrid;
    system_.multigrid.reset();  // frees its memory before the next is built
    system_.multigrid =
        make_multigrid(system_.stages, grid_, system_.setting.equation, coarsest, kinds_, options_.step);
    if (!is_first) return;
    const Regions regions = find_floating_regions(system_.setting, kinds_);
    if (!regions.regions.empty()) system_.floating.emplace(grid_, regions);
  }

  Trial try_cycle(const Coarsest& coarsest, std::int64_t most_iterations) {
    make_cycle(coarsest);
    return run_trial(system_, grid_, kinds_, most_iterations, options_.step);
  }

  /// Chooses the cheapest cycle whose trial converges quickly. Failing that, it uses algebraic multigrid on the whole
  /// grid if that is small enough, and otherwise the cheapest cycle.
  Trial choose_cycle_by_trial() {
    if (is_uniform()) return try_last_cycle(largest_separable);
    const std::vector<std::int64_t> sizes = coarsest_sizes(system_.setting.equation);
    const std::int64_t cells = grid_.domain().cells().cells();
    for (const std::int64_t size : sizes) {
      if (size == cells) break;
      if (const Trial trial = try_cycle({size}, good_trial_iterations); trial.converged) return trial;
    }
    return try_last_cycle({sizes.back() == cells ? cells : sizes.front()});
  }

  Trial try_last_cycle(const Coarsest& coarsest) {
    const Trial trial = try_cycle(coarsest, std::max(options_.max_iterations, PoissonOptions().max_iterations));
    if (trial.converged) return trial;
    throw NotConverged(
        fmt::format("the problem is too ill-conditioned to bound the error: after {} iterations a trial solve had "
                    "{:.1e} of its first error; lessen the contrast in k or in the spacings",
                    trial.iterations, trial.error_left));
  }

  const AnyGrid& grid_;
  const PoissonOptions& options_;
  Field<std::uint8_t> kinds_;
  System system_;
};

}  // namespace

System make_system(const Stages& stages, const AnyGrid& grid, const Field<double>& u, const PoissonOptions& options) {
  return Maker(stages, grid, examine(stages, grid, u, options), options).make();
}

}  // namespace yoke::detail::solve
