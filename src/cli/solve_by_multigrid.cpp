#include <cstdlib>
#include <limits>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <yoke/core/notice.hpp>
#include <yoke/solve/poisson.hpp>

#include "interrupt.hpp"
#include "relaxation/loading.hpp"
#include "relaxation/rounding.hpp"
#include "solution_files.hpp"
#include "solve_by_jacobi.hpp"
#include "solve_by_multigrid.hpp"
#include "solver_run.hpp"

namespace yoke::cli {
namespace {

using namespace apps;

std::vector<Ends<double>> boundaries_of(const Problem& problem) {
  std::vector<Ends<double>> boundaries;
  boundaries.reserve(problem.axes.size());
  for (const ProblemAxis& axis : problem.axes) {
    const auto side = [&](bool is_zero_flux) { return axis.is_periodic ? periodic : is_zero_flux ? clamped : bounded; };
    boundaries.emplace_back(side(axis.low_is_zero_flux), side(axis.high_is_zero_flux));
  }
  return boundaries;
}

/// Sources that were stored in a short type can balance only to its rounding.
double balance_tolerance_for(ElementType type) {
  if (type.kind != ElementType::Kind::floating || type.size > sizeof(float)) return PoissonOptions().balance_tolerance;
  return type.size == sizeof(float) ? 0x1p-21 : 0x1p-10;
}

/// All but the fields.
PoissonOptions poisson_options(const Problem& problem, const SolveOptions& options) {
  PoissonOptions poisson{.spacing = {},
                         .screening = options.problem.screening.value_or(0),
                         .remove_mean = options.problem.remove_mean,
                         .step = options.step};
  for (const ProblemAxis& axis : problem.axes) poisson.spacing.push_back(axis.spacing);
  if (problem.rhs) poisson.balance_tolerance = balance_tolerance_for(problem.rhs->type());
  if (options.tolerance) poisson.tolerance = *options.tolerance;
  if (options.sweeps > 0) poisson.max_iterations = options.sweeps;
  return poisson;
}

bool tuning_is_forced(const TuneOptions& tune) {
  const char* const from_environment = std::getenv("YOKE_TUNE");
  if (tune.mode) return *tune.mode == Tune::force;
  return from_environment != nullptr && std::string_view(from_environment) == "force";
}

template <int N>
class Multigrid {
 public:
  Multigrid(const Team& team, const Problem& problem, const SolveOptions& options)
      : problem_(problem),
        options_(options),
        grid_(problem.grid<N>(team)),
        u_(grid_, "u", boundaries_of(problem)),
        f_(grid_, "f") {}

  void solve() {
    SolutionFiles files(processes(), options_, output_info(), problem_.files(), checkpoint_target(checkpoint()));
    if (checkpoint().resume && checkpoint_origin(processes(), checkpoint().path) == SavedBy::jacobi)
      jacobi_iterate_ = open_jacobi_iterate(grid_.team(), problem_, options_);
    try {
      Poisson poisson = set_up();
      start(poisson);
      explain(poisson);
      iterate_to_the_end(poisson);
      poisson.finish();
    } catch (const NotConverged& failure) {
      if (options_.json) print_json_report(failure.what());
      throw NotConverged(failure.what() + remark_on_failure());
    }

    const auto write = [&](const Box<3>& slab, const void* cells) { files.write(slab, cells); };
    problem_.is_single_precision() ? visit_as_float(processes(), u_, write) : u_.visit(write);
    files.commit();
    options_.json ? print_json_report() : print_summary();
    if (last_checkpoint_error_) throw InputError(*last_checkpoint_error_ + "; the solution itself is saved");
  }

 private:
  [[nodiscard]] ProcessGroup& processes() const { return grid_.team().processes(); }
  [[nodiscard]] const CheckpointChoices& checkpoint() const { return options_.checkpoint; }
  [[nodiscard]] bool saves_checkpoints() const { return !checkpoint().path.empty(); }
  [[nodiscard]] ArrayInfo info_as(ElementType type) const { return {N, problem_.start->shape(), type}; }
  [[nodiscard]] ArrayInfo output_info() const {
    return problem_.is_single_precision() ? info_as(element_type_of<float>()) : u_.info();
  }

  Poisson set_up() {
    PoissonOptions equation = poisson_options(problem_, options_);
    load_finite(u_, *problem_.start);
    if (problem_.rhs) load_finite(f_, *problem_.rhs);
    if (problem_.conductivity)
      load_conductivity(equation.conductivity.emplace(grid_, problem_.conductivity->name()), *problem_.conductivity);
    if (problem_.fixed) load_mask(equation.fixed.emplace(grid_, problem_.fixed->name()), *problem_.fixed);
    if (saves_checkpoints()) {
      contents_ = {.settings = settings_of(equation), .overwrite = checkpoint().start_afresh || jacobi_iterate_};
      try_room(processes(), checkpoint().path, {u_.info(), info_as(element_type_of<float>())});
    }

    const Stopwatch watch;
    Poisson poisson(grid_, u_, f_, equation);
    equation = {};  // frees its fields, which the solver has read
    setup_seconds_ = watch.elapsed().count();
    return poisson;
  }

  void explain(Poisson& poisson) {
    const PoissonExplanation explanation = poisson.explain();
    report_.explanation = explanation.iteration;
    if (output_is_silenced()) return;
    options_.explain ? fmt::print(stderr, "{}", to_string(explanation)) : tell_choices(explanation.iteration, options_);
    if (tuning_is_forced(options_.step.tune)) notice("multigrid is not tuned, so forcing the tuner does nothing");
  }

  /// All that decides the iterates. The tolerance and the most iterations decide only where they end.
  [[nodiscard]] CheckpointValues settings_of(const PoissonOptions& equation) const {
    CheckpointValues settings{{"input", checksum(u_)},
                              {"screening", equation.screening},
                              {"choice of --remove-mean", equation.remove_mean ? "on" : "off"}};
    for (const ProblemAxis& axis : problem_.axes) settings[fmt::format("spacing along {}", axis.name)] = axis.spacing;
    if (problem_.rhs) settings["right-hand side"] = checksum(f_);
    if (equation.conductivity) settings["conductivity"] = checksum(*equation.conductivity);
    if (equation.fixed) settings["mask of fixed cells"] = checksum(*equation.fixed);
    return settings;
  }

  /// Always starts from the input, which gives the means that the solution keeps, and only then loads a checkpoint.
  void start(Poisson& poisson) {
    const Stopwatch watch;
    try {
      poisson.start();
    } catch (const NoSolution& unbalanced) {
      throw InputError(fmt::format("{}: {} with --remove-mean", problem_.rhs->name(), unbalanced.what()));
    }
    setup_seconds_ += watch.elapsed().count();  // since this takes the memory
    if (!checkpoint().resume) return;
    jacobi_iterate_ ? load_finite(u_, *jacobi_iterate_) : poisson.load_checkpoint(checkpoint().path, contents_);
    if (output_is_silenced()) return;
    notice(jacobi_iterate_ ? fmt::format("{} is of Jacobi's method, so it is the first guess", checkpoint().path)
                           : fmt::format("resuming after iteration {}", poisson.result().iterations));
  }

  void iterate_to_the_end(Poisson& poisson) {
    const std::int64_t first = poisson.result().iterations;
    Progress progress({.unit = "iterations",
                       .rate_unit = "Cell",
                       .rate_scale = static_cast<double>(problem_.inner_cells()),
                       .first = first});
    // An iteration on a large grid can outlast the patience of Ctrl-C.
    const PatientInterrupts patient(saves_checkpoints());
    Stopwatch since_save;
    for (bool is_over = false; !is_over;) {
      const Stopwatch watch;
      is_over = poisson.iterate(1);
      report_.run.seconds += watch.elapsed().count();
      result_ = poisson.result();
      report_.run.steps = result_.iterations - first;
      progress.update(result_.iterations, fmt::format("error about {:.1e}", result_.error));

      const bool stops = on_any_rank(processes(), interrupted());
      if (saves_checkpoints() && (is_over || stops || checkpoint_is_due(since_save))) {
        progress.clear();
        save(poisson, is_over && !stops);
        since_save = {};
        if (stops) stop_after_saving(fmt::format("iteration {}", result_.iterations), checkpoint().path);
      }
      if (stops) throw Interrupted();
    }
  }

  [[nodiscard]] bool checkpoint_is_due(const Stopwatch& since_save) const {
    if (checkpoint().every > 0) return result_.iterations % checkpoint().every == 0;
    return on_any_rank(processes(), since_save.elapsed() > default_checkpoint_interval);
  }

  /// The outcome of a solve is worth more than its last checkpoint, so a failure of that is reported afterwards.
  void save(const Poisson& poisson, bool is_last) {
    try {
      if (std::exchange(jacobi_iterate_, nullptr)) keep_jacobi_checkpoint(processes(), checkpoint().path);
      poisson.save_checkpoint(checkpoint().path, contents_);
      has_saved_ = true;
    } catch (const InputError& error) {
      if (!is_last) throw;
      last_checkpoint_error_ = error.what();
    }
  }

  [[nodiscard]] std::string remark_on_failure() const {
    if (last_checkpoint_error_) return "; no output is written, and " + *last_checkpoint_error_;
    if (has_saved_) return fmt::format("; no output is written, but {} holds the last iterate", checkpoint().path);
    return "; no output is written";
  }

  void print_summary() const {
    fmt::print("Converged after {} iterations, with an error of about {:.1e}: {:.3f} s, and {:.3f} s to set up\n",
               result_.iterations, result_.error, report_.run.seconds, setup_seconds_);
  }

  void print_json_report(const std::string& failure = "") {
    report_.cells = problem_.inner_cells();
    report_.sweeps = result_.iterations;
    report_.norm = result_.error;
    report_.run.converged = result_.converged;
    Json object = report_.to_json(grid_.team());
    object.update({{"method", "multigrid"},
                   {"iterations", result_.iterations},
                   {"residual", result_.residual},
                   {"setup_seconds", setup_seconds_}});
    if (!failure.empty()) object["failure"] = failure;
    print_json(object);
  }

  const Problem& problem_;
  const SolveOptions& options_;
  Grid<N> grid_;
  Field<double> u_;
  Field<double> f_;

  CheckpointOptions contents_;
  std::unique_ptr<ArrayReader> jacobi_iterate_;  ///< while the checkpoint is still one of Jacobi's method
  bool has_saved_ = false;
  std::optional<std::string> last_checkpoint_error_;

  PoissonResult result_{.error = std::numeric_limits<double>::infinity(), .residual = 1};
  SolverReport report_;
  double setup_seconds_ = 0;
};

}  // namespace

void solve_by_multigrid(const Team& team, const Problem& problem, const SolveOptions& options) {
  if (problem.axes.size() == 2) return Multigrid<2>(team, problem, options).solve();
  Multigrid<3>(team, problem, options).solve();
}

}  // namespace yoke::cli
