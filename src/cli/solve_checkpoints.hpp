#pragma once

// `yoke solve --checkpoint`.

#include <string>
#include <vector>

#include <yoke/stencil/checkpoint.hpp>

#include "solver_options.hpp"

namespace yoke::cli {

struct CheckpointChoices {
  std::string path;
  std::int64_t every = 0;  ///< in sweeps; 0 to go by the clock
  bool resume = false;
};

void add_checkpoint_options(CLI::App& command, CheckpointChoices& choices);

/// Throws InputError if the checkpoint, where one is wanted, cannot be written or is one of the solve's other files.
void check_checkpoint_file(const CheckpointChoices& choices, const std::vector<std::string>& other_files);

struct Solve {
  ProcessGroup& processes;
  Step& step;
  Reduction<double> change;
  double tolerance;
  std::int64_t most_sweeps;  ///< since the original start
  CheckpointOptions contents;
};

/// Resumes if asked, and runs to the end, saving on the way and at the end. Sets the report's `run` and `norm`. After
/// Ctrl-C it saves, and throws Interrupted.
void run_with_checkpoints(const Solve& solve, const CheckpointChoices& choices, SolverReport& report);

}  // namespace yoke::cli
