#include <limits>

#include "solve/iteration.hpp"

namespace yoke::detail::solve {
namespace {

constexpr double least_normal = std::numeric_limits<double>::min();
constexpr double epsilon = std::numeric_limits<double>::epsilon();
/// The error estimate that rounding u to double leaves, as a fraction of the largest cell.
constexpr double rounding = 16 * epsilon;
/// If the cycle is a poor preconditioner, `rounding` cannot be reached. After a stall, this multiple of it is accepted.
constexpr double stalled_roundings = 64;

Measure code(Outcome outcome) { return static_cast<int>(outcome); }
Measure scale_for(const Measure& change) { return 1 / max(change, least_normal); }
Measure size_of(const ResidualTotals& totals) { return max(least_normal, max(totals.greatest, -totals.least)); }
Measure at_most_finite(const Measure& value) { return min(value, std::numeric_limits<double>::max()); }

}  // namespace

std::map<std::string, Scalar> Iteration::State::by_name() const {
  return {{"iterations", iterations},     {"scale", scale},
          {"last product", last_product}, {"first residual", first_residual},
          {"least error", least_error},   {"without progress", without_progress},
          {"peak size", peak_size},       {"unshifted size", unshifted_size}};
}

Iteration::Iteration(const System& system, const Equation& equation, const Field<double>& u, const Field<double>& f,
                     const Trust& trust, const Goal& goal) {
  const Multigrid& multigrid = *system.multigrid;
  const ResidualTotals given;
  before_a_shift_ = {system.stages.residual(equation, u, f, 0, multigrid.right_side, given),
                     assign(state.unshifted_size, size_of(given))};
  const ResidualTotals first;
  start_ = {system.stages.residual(equation, u, f, 0, multigrid.right_side, first),
            assign(state.scale, scale_for(first.change)), assign(state.least_error, infinity())};
  for (const Scalar& zeroed : {state.iterations, state.last_product, state.first_residual, state.without_progress,
                               state.peak_size, verdict.outcome, verdict.error, verdict.residual})
    start_.push_back(assign(zeroed, 0));

  const ResidualTotals residual;
  const CycleTotals cycle;
  turn_ = {system.stages.residual(equation, u, f, state.scale, multigrid.right_side, residual)};
  append(turn_, multigrid.cycle);
  turn_.push_back(system.stages.measure_cycle(equation.unknowns, multigrid.right_side, multigrid.correction, cycle));
  judge(residual, cycle, trust, goal);
  descend(system, u, residual, cycle);
}

void Iteration::judge(const ResidualTotals& residual, const CycleTotals& cycle, const Trust& trust, const Goal& goal) {
  const auto set = [&](const Scalar& scalar, const Measure& value) { turn_.push_back(assign(scalar, value)); };
  // The scale comes from the previous turn. If it no longer brings the residual into float's range, this turn only
  // computes a new scale.
  const Measure scaled = state.scale * max(residual.change, least_normal);
  set(is_in_scale_, where(residual.change <= 0 || (scaled > 0x1p-30 && scaled < 0x1p30), 1, 0));
  const StopTest in_scale = is_in_scale_ > 0;

  const Measure norm = at_most_finite(root(cycle.squares) / state.scale);
  set(state.first_residual, where(state.iterations > 0, state.first_residual, norm));
  set(verdict.residual, where(state.first_residual > 0, norm / state.first_residual, 0));
  set(verdict.size, size_of(residual));
  // The cycle cannot see an error in a floating region's mean. That mean is accurate only to the rounding of u before
  // it was shifted, so the error is at least that.
  set(verdict.error,
      max(trust.hiding * trust.masking * cycle.correction / state.scale, epsilon * state.unshifted_size));
  const Measure floor = trust.masking * rounding * verdict.size;
  set(verdict.allowed, max(goal.tolerance * at_most_finite(max(0, residual.greatest - residual.least)), floor));

  const StopTest is_rounding = residual.change <= rounding * verdict.size;
  const StopTest is_met =
      verdict.error <= verdict.allowed && (verdict.residual <= goal.residual_tolerance || is_rounding);
  const StopTest progresses = verdict.error < 0.9 * state.least_error;
  const StopTest is_stuck = verdict.error >= 0.9 * state.least_error && state.without_progress + 1 >= trust.patience;
  const StopTest is_at_floor = is_rounding && verdict.error <= stalled_roundings * floor;
  Measure outcome = where(state.iterations >= static_cast<double>(goal.max_iterations),
                          code(Outcome::out_of_iterations), code(Outcome::running));
  outcome = where(is_stuck, where(is_at_floor, code(Outcome::converged), code(Outcome::stalled)), outcome);
  outcome = where(is_met, code(Outcome::converged), outcome);
  outcome = where(verdict.error < infinity(), outcome, code(Outcome::not_finite));
  outcome = where(in_scale, outcome, code(Outcome::running));
  outcome = where(residual.change < infinity(), outcome, code(Outcome::not_finite));
  set(verdict.outcome, where(verdict.unbalanced > 0, code(Outcome::unbalanced), outcome));

  set(verdict.advances, where(is_over(), 0, is_in_scale_));
  const StopTest advances = verdict.advances > 0;
  set(state.without_progress,
      where(advances, where(progresses, 0, state.without_progress + 1), state.without_progress));
  set(state.least_error, where(advances, where(progresses, verdict.error, state.least_error), state.least_error));
  set(state.iterations, state.iterations + verdict.advances);
}

void Iteration::descend(const System& system, const Field<double>& u, const ResidualTotals& residual,
                        const CycleTotals& cycle) {
  const auto set = [&](const Scalar& scalar, const Measure& value) { turn_.push_back(assign(scalar, value)); };
  const Box<3>& box = system.setting.equation.unknowns;
  const Multigrid& multigrid = *system.multigrid;
  const StopTest advances = verdict.advances > 0;

  // If the solution is zero, it has no range to measure the error against, and the iteration would never converge. So
  // once u has shrunk to the rounding error of its peak size, restart from exactly zero.
  const Scalar keeps_u;
  set(keeps_u, where(advances, where(verdict.size < epsilon * state.peak_size, 0, 1), 1));
  const Measure product = cycle.product / state.scale;
  const Measure carry = where(state.last_product > 0, product / state.last_product, 0);
  turn_.push_back(system.stages.turn_direction(box, verdict.advances, carry, multigrid.correction, system.direction));
  set(verdict.rho, product / state.scale);
  set(state.last_product, where(advances, keeps_u * product, state.last_product));
  set(state.peak_size, where(advances, keeps_u * max(state.peak_size, verdict.size), state.peak_size));
  set(state.least_error, where(keeps_u > 0, state.least_error, infinity()));

  // The step length comes from an exact line search along the direction that was really computed. So rounding in the
  // cycle cannot make the error's energy norm grow.
  const EnergyTotals along;
  turn_.push_back(multigrid.finest->energy(multigrid.right_side, system.direction, along));
  set(verdict.length, where(advances, where(along.energy > 0, keeps_u * along.slope / along.energy, 0), 0));
  turn_.push_back(system.stages.advance(box, keeps_u, verdict.length / state.scale, system.direction, u));
  set(state.scale, where(is_over(), state.scale, scale_for(residual.change)));
  if (!system.floating) return;
  set(state.unshifted_size, where(advances, keeps_u * verdict.size, state.unshifted_size));
  append(turn_, system.floating->shift(u, verdict.advances));
}

}  // namespace yoke::detail::solve
