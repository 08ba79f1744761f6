#include <cmath>

#include "solve/plan/lanczos.hpp"
#include "solve/trial.hpp"

namespace yoke::detail::solve {
namespace {

SideRule::Kind zero_rule(End end) {
  using Kind = SideRule::Kind;
  if (end == End::fixed_beyond) return Kind::fixed;
  if (end == End::fixed_face) return Kind::odd_mirror;
  return end == End::fixed_cell ? Kind::none : Kind::nearest;
}

}  // namespace

Trial run_trial(const System& system, const AnyGrid& grid, const Field<std::uint8_t>& kinds,
                std::int64_t most_iterations, const StepOptions& options) {
  // With no sources and all fixed values zero, u is its own error.
  Equation equation = system.setting.equation;
  equation.problem.source_scale = 0;
  const Field<double> error = scratch_field<double>(grid, equation.problem, "error", zero_rule);
  const Iteration trial(system, equation, error, error, {.patience = most_iterations},
                        {.max_iterations = most_iterations});
  std::vector start{system.stages.randomise(equation.unknowns, kinds, equation.resistivity.has_value(), error)};
  if (system.floating) {
    append(start, system.floating->aim(error, infinity()));  // dividing by infinity makes each target zero
    append(start, system.floating->shift(error));
  }
  append(start, trial.start());
  run_once(start, options);

  // The size below which the error counts as gone. Even the smoothest mode of the random start is far above it.
  const double gone = 1e-3 / std::sqrt(static_cast<double>(equation.unknowns.cells()));
  const Iteration::Verdict& verdict = trial.verdict;
  std::vector<CgStep> steps;
  double factor = 1;
  const auto record = [&](std::int64_t /*turn*/) {
    if (verdict.advances.value() == 0) return;
    if (verdict.length.value() > 0) steps.push_back({verdict.length.value(), verdict.rho.value()});
    if (verdict.size.value() > gone) factor = std::max(factor, verdict.size.value() / verdict.error.value());
  };
  const StopTest diverges = verdict.size > 1e3;
  Step(trial.turn(), options).run_until(verdict.size <= gone || diverges || trial.is_over(), {.on_step = record});
  return {verdict.size.value() <= gone, static_cast<std::int64_t>(trial.state.iterations.value()), verdict.size.value(),
          std::max(factor, 1 / least_eigenvalue(steps))};
}

}  // namespace yoke::detail::solve
