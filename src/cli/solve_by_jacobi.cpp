#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/core/notice.hpp>
#include <yoke/stencil/checkpoint.hpp>

#include "interrupt.hpp"
#include "relaxation/loading.hpp"
#include "relaxation/relaxation.hpp"
#include "relaxation/residual.hpp"
#include "solution_files.hpp"
#include "solve_by_jacobi.hpp"
#include "solver_run.hpp"

namespace yoke::cli {
namespace {

using namespace apps;

/// A test that no norm passes. Running until it makes the norm exact, and an overflow an error.
StopTest never(const Reduction<double>& squares) { return root(squares) <= -1.0; }

template <class T, int N>
class Jacobi {
 public:
  Jacobi(const Team& team, const Problem& problem, const SolveOptions& options)
      : problem_(problem),
        options_(options),
        grid_(problem.grid<N>(team)),
        u_(grid_, "u"),
        rhs_(problem.rhs ? std::optional(RightHandSide<T>{{grid_, "rhs"}, spacing()}) : std::nullopt),
        step_({relaxation(grid_, u_, change_, rhs_)}, options.step) {}

  void solve() {
    if (rhs_ && !std::isnormal(static_cast<T>(spacing() * spacing()))) {
      throw InputError(fmt::format("{} cannot hold the square of --spacing {}; use other units",
                                   to_string(element_type_of<T>()), spacing()));
    }
    SolutionFiles files(processes(), options_, u_.info(), problem_.files(), checkpoint_target(options_.checkpoint));
    const Stopwatch setup;
    step_.prepare(never(change_));
    const double setup_seconds = setup.elapsed().count();
    load_inputs();
    report_ = {step_.explain(), problem_.inner_cells()};
    tell_choices(report_.explanation, options_);
    const double first_residual = options_.json ? residual() : 0;

    std::optional<std::string> last_checkpoint_error;
    if (options_.checkpoint.path.empty()) {
      Progress progress(sweep_progress(options_.sweeps, report_.cells));
      report_.run = run_watched(step_, never(change_), {options_.sweeps}, progress);
      report_.norm = std::sqrt(change_.value());
    } else {
      last_checkpoint_error = run_with_checkpoints();
    }
    report_.explanation = step_.explain();  // a long run tunes on its way
    report_.sweeps = step_.steps_done();
    const double relative_residual = first_residual > 0 ? residual() / first_residual : 0;

    u_.visit([&](const Box<3>& slab, const void* cells) { files.write(slab, cells); });
    files.commit();
    print_report(relative_residual, setup_seconds);
    if (last_checkpoint_error) throw InputError(*last_checkpoint_error + "; the solution itself is saved");
  }

  void verify_checkpoint() {
    load_inputs();
    load_checkpoint(options_.checkpoint.path, step_, checkpoint_contents());
  }

 private:
  [[nodiscard]] double spacing() const { return problem_.axes.front().spacing; }
  [[nodiscard]] ProcessGroup& processes() const { return grid_.team().processes(); }

  void load_inputs() {
    load_finite(u_, *problem_.start);
    if (rhs_) load_finite(rhs_->values, *problem_.rhs);
  }

  /// Its 2-norm, times the square of the spacing.
  [[nodiscard]] double residual() const {
    const Reduction<double> squares;
    Step step({squared_residual(grid_, u_, squares, rhs_)},
              {.model = report_.explanation.model, .flags = options_.step.flags, .depth = 1, .tune = {Tune::off}});
    step.run_until(never(squares), {.max_steps = 1});
    return std::sqrt(squares.value());
  }

  /// Call it while u is the input.
  [[nodiscard]] CheckpointOptions checkpoint_contents() const {
    CheckpointOptions contents{
        {u_}, {{"input", checksum(u_)}, {"spacing", spacing()}}, options_.checkpoint.start_afresh};
    if (rhs_) contents.settings["right-hand side"] = checksum(rhs_->values);
    return contents;
  }

  void resume(const CheckpointOptions& contents) {
    const std::string& path = options_.checkpoint.path;
    if (checkpoint_origin(processes(), path) == SavedBy::multigrid) {
      throw InputError(fmt::format(
          "{} is of a multigrid solve, and --sweeps without --tol is Jacobi's method; add --tol, or leave out --sweeps",
          path));
    }
    const CheckpointValues notes = load_checkpoint(path, step_, contents);
    const auto norm = notes.find("norm");
    if (norm == notes.end() || !std::holds_alternative<double>(norm->second))
      throw InputError(fmt::format("{} was not saved by yoke solve", path));
    if (step_.steps_done() > options_.sweeps) {
      throw InputError(
          fmt::format("{} is at sweep {}, past this run's end at {}; --sweeps counts from the original start", path,
                      step_.steps_done(), options_.sweeps));
    }
    if (!output_is_silenced()) notice(fmt::format("resuming after sweep {}", step_.steps_done()));
    report_.norm = std::get<double>(norm->second);
  }

  void run_until_checkpoint_is_due(Progress& progress) {
    const auto run = [&](const RunOptions& options) {
      const RunResult part = step_.run_until(never(change_), options);
      report_.run.steps += part.steps;
      report_.run.seconds += part.seconds;
      return part;
    };
    const std::int64_t every = options_.checkpoint.every;
    const std::int64_t done = step_.steps_done();
    const Stopwatch watch;
    const RunResult part = run({
        .max_steps = std::min(options_.sweeps - done, every > 0 ? every - done % every : INT64_MAX),
        .on_step = [&](std::int64_t sweep) { progress.update(sweep + 1); },
        .cancel = [&] { return interrupted() || (every == 0 && watch.elapsed() > default_checkpoint_interval); },
    });
    if (part.cancelled) run({.max_steps = 1});  // only a run that reaches its end leaves an exact norm
    report_.norm = std::sqrt(change_.value());
  }

  /// If only the save at the end fails, the solution is worth more than the checkpoint, so this returns the message.
  std::optional<std::string> run_with_checkpoints() {
    const std::string& path = options_.checkpoint.path;
    const CheckpointOptions contents = checkpoint_contents();
    if (options_.checkpoint.resume) resume(contents);
    const auto finished = [&] { return step_.steps_done() >= options_.sweeps; };
    if (!finished()) try_room(processes(), path, {u_.info()});
    Progress progress(sweep_progress(options_.sweeps, report_.cells, step_.steps_done()));
    while (!finished()) {
      run_until_checkpoint_is_due(progress);
      try {
        save_checkpoint(path, step_, contents, {{"norm", report_.norm}});
      } catch (const InputError& error) {
        if (finished()) return error.what();
        throw;
      }
      if (!on_any_rank(processes(), interrupted())) continue;
      progress.clear();
      stop_after_saving(fmt::format("sweep {}", step_.steps_done()), path);
    }
    return std::nullopt;
  }

  void print_report(double relative_residual, double setup_seconds) const {
    if (options_.json) {
      Json object = report_.to_json(grid_.team());
      object.update({{"method", "jacobi"},
                     {"iterations", report_.sweeps},
                     {"residual", relative_residual},
                     {"setup_seconds", setup_seconds}});
      return print_json(object);
    }
    fmt::print("Stopped after {} sweeps, with norm {}: {:.3f} s, {:.1f} GCell/s\n", report_.sweeps, report_.norm,
               report_.run.seconds, report_.gcells_per_second());
  }

  const Problem& problem_;
  const SolveOptions& options_;
  Grid<N> grid_;
  Field<T> u_;
  std::optional<RightHandSide<T>> rhs_;
  Reduction<double> change_;
  Step step_;
  SolverReport report_;
};

/// Calls `use` with the Jacobi of the problem's type and dimensions.
template <class Use>
void with_jacobi(const Team& team, const Problem& problem, const SolveOptions& options, Use use) {
  const bool single = problem.is_single_precision();
  if (problem.axes.size() == 2)
    return single ? use(Jacobi<float, 2>(team, problem, options)) : use(Jacobi<double, 2>(team, problem, options));
  single ? use(Jacobi<float, 3>(team, problem, options)) : use(Jacobi<double, 3>(team, problem, options));
}

}  // namespace

void solve_by_jacobi(const Team& team, const Problem& problem, const SolveOptions& options) {
  with_jacobi(team, problem, options, [](auto jacobi) { jacobi.solve(); });
}

std::unique_ptr<ArrayReader> open_jacobi_iterate(const Team& team, const Problem& problem,
                                                 const SolveOptions& options) {
  const std::string& path = options.checkpoint.path;
  if (const auto term = options.problem.term_beyond_jacobi()) {
    throw InputError(
        fmt::format("{0} is of Jacobi's method, on a problem without {1}; to start this one from it, give "
                    "{0}:/fields/u as the input",
                    path, *term));
  }
  with_jacobi(team, problem, options, [](auto jacobi) { jacobi.verify_checkpoint(); });
  std::unique_ptr<ArrayReader> iterate;
  team.processes().agree([&] { iterate = Hdf5Reader(path).open("fields/u"); });
  return iterate;
}

}  // namespace yoke::cli
