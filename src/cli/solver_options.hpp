#pragma once

// The options that `yoke jacobi` and `yoke solve` share.

#include <string>

#include <yoke/stencil/step.hpp>

#include "arguments.hpp"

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

}  // namespace yoke::cli
