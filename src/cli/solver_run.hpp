#pragma once

// The progress and the report of a run of `yoke jacobi` or `yoke solve`.

#include <yoke/stencil/step.hpp>

#include "output.hpp"
#include "progress.hpp"

namespace yoke::cli {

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
