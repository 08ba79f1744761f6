#include <fmt/core.h>

#include <yoke/assembly/team.hpp>
#include <yoke/core/notice.hpp>

#include "device_options.hpp"
#include "output.hpp"
#include "ranks.hpp"
#include "solver_options.hpp"

namespace yoke::cli {

CLI::Validator file_name() {
  return {[](const std::string& name) { return name.empty() ? "the name is empty" : ""; }, ""};
}

void add_solver_options(CLI::App& command, SolverOptions& options) {
  command.add_option("-o,--output", options.output, "Save the solution as FILE.npy, FILE.h5 or FILE.h5:/dataset")
      ->type_name("FILE")
      ->check(file_name());
  command.add_option("--image", options.image, "Draw the solution, or the middle plane of a 3D one")
      ->type_name("FILE.png")
      ->check(file_name());
  add_devices_option(command, options.devices);
  suggest(
      command.add_option("--model", options.step.model, "How the devices communicate; `yoke devices` lists the models"),
      model_names())
      ->capture_default_str();
  add_count(command, "--depth", options.step.depth,
            "The most sweeps in one pass over memory; yoke chooses unless given");
  suggest(command.add_option_function<std::string>(
              "--tune", [&options](const std::string& mode) { options.step.tune.mode = parse_tune(mode); },
              "auto uses the cache, and tunes a run that is long enough to repay it; force always tunes"),
          {"off", "auto", "force"})
      ->type_name("off|auto|force");
  add_timeout_option(command);
  command.add_flag("--explain", options.explain, "Say how the work is split and moved, and why");
  command.add_flag("--json", options.json, "Print one JSON object");
  for (const ModelFlag& flag : model_flags()) {
    single_dash(
        command.add_flag(fmt::format("--{}", flag.name), options.step.flags.*flag.member, std::string(flag.help)))
        ->group("Flags of particular models");
  }
}

Team solver_team(const SolverOptions& options) {
  const bool one_device = options.step.model != "auto" && find_model(options.step.model).one_device;
  Team team = join_ranks(options.devices);
  if (team.processes().rank() != 0) silence_output();
  if (!one_device || team.local_devices().size() == 1) return team;
  notice(fmt::format("{} uses only {}", options.step.model, team.local_devices().front().label()));
  return make_team({team.local_devices().front()});
}

void tell_choices(const Explanation& explanation, const SolverOptions& options) {
  if (output_is_silenced()) return;
  if (options.explain) return fmt::print(stderr, "{}", to_string(explanation));
  if (options.step.model == "auto") notice(fmt::format("using model {}", explanation.model));
  if (explanation.depth < options.step.depth) {
    notice(fmt::format("the depth is {}, not {}: {}", explanation.depth, options.step.depth, explanation.depth_reason));
  }
}

}  // namespace yoke::cli
