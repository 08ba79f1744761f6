// Poisson's equation on the user's own arrays.

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/io/same_files.hpp>

#include "commands.hpp"
#include "solve_by_jacobi.hpp"
#include "solve_by_multigrid.hpp"

namespace yoke::cli {
namespace {

void run_solve_command(const SolveOptions& options) {
  if (options.output.empty() && options.image.empty())
    throw InputError("solve needs -o FILE or --image FILE.png for its result");
  const bool by_jacobi = options.sweeps > 0 && !options.tolerance;
  if (const auto term = options.problem.term_beyond_jacobi(); term && by_jacobi) {
    throw InputError(fmt::format(
        "--sweeps without --tol is Jacobi's method, which does not take {}; add --tol, or leave out --sweeps", *term));
  }
  const Team team = solver_team(options);
  Problem problem;
  team.processes().agree([&] { problem = open_problem(options.problem); });
  require_same_files(team.processes(), problem.files());  // before their shapes decide anything
  if (options.checkpoint.resume) require_same_files(team.processes(), {options.checkpoint.path});
  (by_jacobi ? solve_by_jacobi : solve_by_multigrid)(team, problem, options);
}

void add_problem_options(CLI::App& command, ProblemOptions& problem) {
  const auto add_file = [&](const std::string& name, std::string& path, const std::string& help) {
    command.add_option(name, path, help)->type_name("FILE")->check(file_name());
  };
  const auto add_list = [&](const std::string& name, std::vector<std::string>& entries, const std::string& help) {
    return command.add_option(name, entries, help)->delimiter(',')->allow_extra_args(false);
  };
  command.add_option("IN", problem.input, "The fixed values and the first guess: FILE.npy or FILE.h5:/dataset")
      ->required();
  add_file("--rhs", problem.rhs, "f; 0 unless given");
  add_file("--conductivity", problem.conductivity, "k; 1 unless given. A cell with 0 insulates, and keeps its value");
  add_file("--fixed", problem.fixed, "Cells that are not 0 here keep their value");
  command.add_option("--screening", problem.screening, "s; 0 unless given")->check(non_negative_number());
  add_list("--spacing", problem.spacing, "The distance between cells, for all axes or for each; 1 unless given")
      ->type_name("H|x=H,y=H,z=H");
  one_of(add_list("--periodic", problem.periodic, "The axes that wrap around, such as x,y; x is the last"),
         {"x", "y", "z"});
  one_of(
      add_list("--zero-flux", problem.zero_flux, "The sides that nothing crosses, such as x,y-,z+; others are fixed"),
      {"x", "x-", "x+", "y", "y-", "y+", "z", "z-", "z+"});
  command.add_flag("--remove-mean", problem.remove_mean,
                   "Subtract f's mean where there would otherwise be no solution");
}

void add_checkpoint_options(CLI::App& command, CheckpointChoices& choices) {
  CLI::Option* file =
      command.add_option("--checkpoint", choices.path, "Save the state here on the way, at the end and on Ctrl-C")
          ->type_name("FILE")
          ->check(file_name());
  add_count(command, "--checkpoint-every", choices.every,
            "The iterations or sweeps between checkpoints; else every ten minutes")
      ->needs(file);
  CLI::Option* resume =
      command
          .add_flag("--resume", choices.resume, "Continue from the checkpoint; --sweeps counts from the original start")
          ->needs(file);
  command.add_flag("--start-afresh", choices.start_afresh, "Replace the checkpoint of an earlier run")
      ->needs(file)
      ->excludes(resume);
}

}  // namespace

void add_solve_command(CLI::App& app) {
  const auto options = std::make_shared<SolveOptions>();
  CLI::App& command = add_command(app, "solve", "Solve div(k grad u) - s u = f on a 2D or 3D array",
                                  "yoke solve start.npy --rhs f.npy --zero-flux y -o u.npy --image u.png");
  add_problem_options(command, options->problem);
  command
      .add_option("--tol", options->tolerance,
                  "The error allowed in any cell, as a share of the solution's range; 1e-8 unless given")
      ->check(non_negative_number());
  add_count(command, "--sweeps", options->sweeps,
            "With --tol, the most iterations. Without it, exactly so many of Jacobi's sweeps instead of multigrid");
  add_checkpoint_options(command, options->checkpoint);
  add_solver_options(command, *options);
  command.callback([options] { run_solve_command(*options); });
}

}  // namespace yoke::cli
