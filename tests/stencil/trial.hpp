#pragma once

// Runs a program on random data and compares it with the oracle.

#include <optional>

#include <yoke/stencil/experiment.hpp>

#include "stencil/programs.hpp"

namespace yoke::test {

std::vector<TestProgram> all_programs();

struct Trial {
  Setting setting;
  StepOptions options;
  Experiment experiment;
  int steps = 1;
  std::uint64_t seed = 0;
  /// Stops on the first reduction, at a threshold that equals the oracle's value of some step.
  bool stops = false;
  /// Adds a swap that changes nothing, so that the stage runs as one of several does.
  bool as_several_actions = false;
};

/// Random sizes up to about `most_cells`, boundaries, box, split, depth and steps. The same on every rank.
Trial random_trial(const TestProgram& program, const Team& team, std::uint64_t seed, std::int64_t most_cells);

/// For the first of `programs_2d`: all of a grid that is periodic in y, for more than two passes.
Trial jacobi_trial(const Team& team, std::int64_t rows, std::int64_t columns, int depth);

/// What differs from the oracle, with the trial described; "" if nothing does.
std::string run_trial(const TestProgram& program, const Trial& trial);

}  // namespace yoke::test
