#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <yoke/solve/poisson.hpp>

#include "solve/outcome.hpp"

namespace yoke {
namespace detail::solve {
namespace {

void check_fields(const AnyGrid& grid, const Field<double>& u, const Field<double>& f, const PoissonOptions& options) {
  if (grid.staggered() != Index<3>{} || grid.domain().cells_and_ghosts() != grid.domain().cells())
    throw InputError("Poisson takes a grid of cells, without ghosts; give u boundaries instead, such as fixed_value");
  std::vector<AnyField> given{f};
  if (options.conductivity) given.push_back(*options.conductivity);
  if (options.fixed) given.push_back(*options.fixed);
  if (std::ranges::count(given, u.state(), &AnyField::state) > 0)
    throw InputError(fmt::format("Poisson changes field \"{}\", so that cannot also be part of the problem", u.name()));
  given.push_back(u);
  for (const AnyField& field : given) {
    if (field.state()->grid == grid.state() && field.state()->staggered == Index<3>{}) continue;
    throw InputError(fmt::format("Poisson was given field \"{}\", which is of another grid", field.name()));
  }
}

Goal goal_of(const PoissonOptions& options) {
  for (const auto& [name, value] : {std::pair{"tolerance", options.tolerance},
                                    {"residual_tolerance", options.residual_tolerance},
                                    {"balance_tolerance", options.balance_tolerance},
                                    {"max_iterations", static_cast<double>(options.max_iterations)}}) {
    if (!(value >= 0)) throw InputError(fmt::format("Poisson's {} must be 0 or more, not {}", name, value));
  }
  return {std::min(options.tolerance, 1e100), options.residual_tolerance, options.max_iterations};
}

/// Returns f, or where f must sum to zero over each floating region, a scratch field for a copy that does so exactly.
/// Any imbalance would otherwise stay in the residual for ever.
Field<double> source_for(const System& system, const AnyGrid& grid, const Field<double>& f,
                         const PoissonOptions& options) {
  if (!system.floating || options.screening > 0) return f;
  return scratch_field<double>(grid, system.setting.equation.problem, "balanced source");
}

std::vector<Action> start_actions(const System& system, const Iteration& iteration, const Field<double>& u,
                                  const Field<double>& f, const Field<double>& source, const PoissonOptions& options) {
  std::vector actions{assign(iteration.verdict.unbalanced, 0), assign(iteration.state.unshifted_size, 0)};
  if (system.floating && options.screening > 0) {  // nothing flows out of a region, so its mean is known
    append(actions, system.floating->aim(f, -options.screening));
    append(actions, iteration.before_a_shift());
    append(actions, system.floating->shift(u));
  } else if (system.floating) {
    const double tolerance = options.remove_mean ? infinity() : options.balance_tolerance;
    actions.push_back(system.stages.copy(system.setting.equation.unknowns, f, source));
    append(actions, system.floating->balance(source, tolerance, iteration.verdict.unbalanced));
    append(actions, system.floating->aim(u, 1));
  }
  append(actions, iteration.start());
  return actions;
}

double host_value(const Measure& scalar) { return scalar.state()->scalar->value; }

}  // namespace

struct Solver {
  Solver(const Stages& stages, const AnyGrid& grid, const Field<double>& its_u, const Field<double>& f,
         const PoissonOptions& options)
      : u(its_u),
        goal(goal_of(options)),
        system(make_system(stages, grid, u, options)),
        source(source_for(system, grid, f, options)),
        iteration(system, system.setting.equation, u, source, system.trust, goal),
        failure(system, iteration, goal, u.name(), f.name()),
        first_actions(start_actions(system, iteration, u, f, source, options)),
        first(first_actions, options.step),
        turn(iteration.turn(), options.step) {}

  static std::unique_ptr<Solver> make(const Stages& stages, const AnyGrid& grid, const Field<double>& u,
                                      const Field<double>& f, PoissonOptions options) {
    check_fields(grid, u, f, options);
    options.step.tune = {Tune::off};
    // Fixes the split now, because the coarse solver and the regions depend on it.
    static_cast<void>(grid.decomposition());
    std::unique_ptr<Solver> solver;
    grid.team().processes().collectively("Poisson",
                                         [&] { solver = std::make_unique<Solver>(stages, grid, u, f, options); });
    return solver;
  }

  void require_started(std::string_view call) const {
    if (!is_started) throw InputError(fmt::format("Poisson::{} needs a solve that start() has begun", call));
  }

  [[nodiscard]] CheckpointOptions contents(const CheckpointOptions& options) const {
    CheckpointOptions own{{u, system.direction}, options.settings, options.overwrite};
    own.settings["method"] = "multigrid";
    // The saved iterate does not give the regions' target means to the last bit. A resumed solve therefore takes them
    // from its own `start`, and this checks that they are the same.
    if (system.floating) own.settings["first guess, or mean of a floating region"] = system.floating->hash_of_targets();
    return own;
  }

  Field<double> u;
  Goal goal;
  System system;
  Field<double> source;
  Iteration iteration;
  FailureText failure;
  std::vector<Action> first_actions;
  Step first;
  Step turn;
  bool is_started = false;
  std::int64_t last_iterations = 6;  ///< of the latest solve: the guess for the next one
};

}  // namespace detail::solve

using detail::solve::host_value;
using detail::solve::Outcome;
using detail::solve::Solver;

Poisson::Poisson(const Grid<2>& grid, const Field<double>& u, const Field<double>& f, const PoissonOptions& options)
    : solver_(Solver::make(detail::solve::stages_2d(), grid, u, f, options)) {}

Poisson::Poisson(const Grid<3>& grid, const Field<double>& u, const Field<double>& f, const PoissonOptions& options)
    : solver_(Solver::make(detail::solve::stages_3d(), grid, u, f, options)) {}

Poisson::Poisson(Poisson&& other) noexcept = default;
Poisson& Poisson::operator=(Poisson&& other) noexcept = default;
Poisson::~Poisson() = default;

// NOLINTBEGIN(readability-make-member-function-const): they change the solver
void Poisson::prepare() {
  solver().turn.prepare(solver_->iteration.is_over());
  solver_->first.prepare();
}

PoissonResult Poisson::solve() {
  start();
  // Issue about as many turns as are likely to be needed. A turn after the last does nothing, but still costs its
  // launches.
  for (std::int64_t turns = solver_->last_iterations + 1; !iterate(turns);) turns = 2 + result().iterations / 4;
  solver_->last_iterations = result().iterations;
  return finish();
}

void Poisson::start() {
  solver().is_started = false;
  if (const std::string why = why_outdated(solver_->system.setting.reads); !why.empty()) throw InputError(why);
  // The iteration needs a wider halo than the start does, so run it for zero steps first to lay out the fields.
  if (solver_->first.steps_done() == 0) solver_->turn.run_until(solver_->iteration.is_over(), {.max_steps = 0});
  solver_->first.run(1);
  if (solver_->iteration.verdict.unbalanced.value() > 0) throw NoSolution(solver_->failure(host_value));
  solver_->is_started = true;
}

bool Poisson::iterate(std::int64_t iterations) {
  solver().require_started("iterate");
  const detail::solve::Iteration& iteration = solver_->iteration;
  if (iteration.verdict.outcome.value() == 0) solver_->turn.run_until(iteration.is_over(), {.max_steps = iterations});
  return iteration.verdict.outcome.value() != 0;
}

PoissonResult Poisson::finish() {
  solver().require_started("finish");
  if (!result().converged) throw NotConverged(solver_->failure(host_value));
  return result();
}

void Poisson::load_checkpoint(const std::string& path, const CheckpointOptions& options) {
  solver().require_started("load_checkpoint");
  const CheckpointValues notes = yoke::load_checkpoint(path, solver_->turn, solver_->contents(options));
  for (const auto& [name, scalar] : solver_->iteration.state.by_name()) {
    const auto note = notes.find(name);
    if (note == notes.end() || !std::holds_alternative<double>(note->second))
      throw InputError(fmt::format("{} was not saved by Poisson: it has no \"{}\"", path, name));
    scalar.set(std::get<double>(note->second));
  }
  solver_->iteration.verdict.outcome.set(0);
}

PoissonExplanation Poisson::explain() {
  return {solver().system.multigrid->levels,
          fmt::format("{:.3g} times the cycle's greatest correction{}",
                      solver_->system.trust.hiding * solver_->system.trust.masking,
                      solver_->system.setting.is_benign() ? "" : ", as a trial solve showed"),
          solver_->turn.explain()};
}
// NOLINTEND(readability-make-member-function-const)

Action Poisson::action() const {
  const detail::solve::Iteration& iteration = solver().iteration;
  Action loop = repeat_until(iteration.is_over(), iteration.turn(), INT64_MAX);
  std::get<detail::LoopAction>(loop.what).failure = solver_->failure;
  std::vector<Action> actions = solver_->first_actions;
  actions.push_back(std::move(loop));
  return repeat(1, std::move(actions));
}

PoissonResult Poisson::result() const {
  const detail::solve::Iteration& iteration = solver().iteration;
  return {static_cast<Outcome>(iteration.verdict.outcome.value()) == Outcome::converged,
          static_cast<std::int64_t>(iteration.state.iterations.value()), iteration.verdict.error.value(),
          iteration.verdict.residual.value()};
}

void Poisson::save_checkpoint(const std::string& path, const CheckpointOptions& options) const {
  solver().require_started("save_checkpoint");
  CheckpointValues notes;
  for (const auto& [name, scalar] : solver_->iteration.state.by_name()) notes[name] = scalar.value();
  solver_->turn.set_steps_done(result().iterations);
  yoke::save_checkpoint(path, solver_->turn, solver_->contents(options), notes);
}

std::string to_string(const PoissonExplanation& explanation) {
  Explanation iteration = explanation.iteration;
  iteration.passes = {
      "on each level, four sweeps, the defect and its restriction; then the correction and four sweeps"};
  return fmt::format("levels:  {}\nerror:   {}\n{}", fmt::join(explanation.levels, "\n         "),
                     explanation.error_estimate, to_string(iteration));
}

}  // namespace yoke
