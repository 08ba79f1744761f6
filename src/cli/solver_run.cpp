#include <nlohmann/json.hpp>

#include "interrupt.hpp"
#include "solver_run.hpp"

namespace yoke::cli {

RunResult run_watched(Step& step, const StopTest& test, RunOptions options, Progress& progress) {
  options.on_step = [&progress, on_step = std::move(options.on_step)](std::int64_t sweep) {
    if (on_step) on_step(sweep);
    progress.update(sweep + 1);
  };
  options.cancel = interrupted;
  const RunResult result = step.run_until(test, options);
  if (result.cancelled) throw Interrupted();
  return result;
}

Progress::Options sweep_progress(std::int64_t sweeps, std::int64_t cells, std::int64_t first) {
  return {
      .total = sweeps, .unit = "sweeps", .rate_unit = "Cell", .rate_scale = static_cast<double>(cells), .first = first};
}

double SolverReport::gcells_per_second() const {
  return run.steps == 0 ? 0 : static_cast<double>(cells) * static_cast<double>(run.steps) / run.seconds * 1e-9;
}

Json SolverReport::to_json(const Team& team) const {
  return {{"model", explanation.model},
          {"backend", team.local_devices().front().info().backend},
          {"devices", team.size()},
          {"depth", explanation.depth},
          {"sweeps", sweeps},
          {"norm", norm},
          {"converged", run.converged},
          {"seconds", run.seconds},
          {"gcells_per_second", gcells_per_second()},
          {"field_bytes", explanation.field_bytes},
          {"tuning", to_string(explanation.tuning.source)}};
}

}  // namespace yoke::cli
