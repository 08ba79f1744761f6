#pragma once

// What `yoke jacobi` and `yoke solve` share: their options, their watched run and their report.

#include <string>

#include <yoke/stencil/step.hpp>

#include "arguments.hpp"
#include "output.hpp"
#include "progress.hpp"

namespace yoke::cli {

struct SolverOptions {
  std::string devices = "auto";
  StepOptions step;
  std::string output;
  std::string image;
  bool json = false;
  bool explain = false;
};

/// For `Option::check`: refuses "", which an unset shell variable gives, and which would mean no file.
CLI::Validator file_name();

void add_solver_options(CLI::App& command, SolverOptions& options);

/// The team for these options. Silences all ranks but the first.
Team solver_team(const SolverOptions& options);

/// Says which model `auto` chose and whether the depth is less than was asked for; everything, under `--explain`.
void tell_choices(const Explanation& explanation, const SolverOptions& options);

/// Runs with a progress line. Throws Interrupted after Ctrl-C.
RunResult run_watched(Step& step, const StopTest& test, RunOptions options, Progress& progress);

/// For a solve of so many sweeps in all, of which `first` are done.
Progress::Options sweep_progress(std::int64_t sweeps, std::int64_t cells, std::int64_t first = 0);

struct SolverReport {
  Explanation explanation;
  std::int64_t cells = 0;   ///< that a sweep updates
  std::int64_t sweeps = 0;  ///< since the start of the problem, which a resumed run did not see
  double norm = 0;
  RunResult run;

  [[nodiscard]] double gcells_per_second() const;
  [[nodiscard]] Json to_json(const Team& team) const;
};

}  // namespace yoke::cli
