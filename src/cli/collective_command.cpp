#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/core/size.hpp>
#include <yoke/diagnose/collective_trial.hpp>

#include "commands.hpp"
#include "device_options.hpp"
#include "output.hpp"
#include "plan_file.hpp"
#include "ranks.hpp"

namespace yoke::cli {
namespace {

struct CollectiveArguments {
  std::string kind;
  std::string devices = "auto";
  std::optional<int> root;
  std::optional<std::string> plan;
  std::optional<int> repeats;
  CollectiveTrial trial{.bytes = std::size_t{16} << 20};
  bool json = false;
};

CollectiveTrial trial_of(const CollectiveArguments& options, const Team& team) {
  CollectiveTrial trial = options.trial;
  if (options.kind != "allreduce") trial.kind = parse_collective_kind(options.kind);
  trial.root = options.root.value_or(0);
  trial.repeats = options.repeats.value_or(team.local_devices().front().info().modelled_time ? 1 : trial.repeats);
  if (options.plan) {
    team.processes().collectively("reading a plan", [&] {
      team.processes().agree([&] {
        trial.options.plans = {
            read_plan_for(*options.plan, trial.kind.value_or(CollectiveKind::all_to_all), options.root, nullptr)};
      });
    });
    trial.root = trial.options.plans.front().root;
  }
  return trial;
}

void run_collective_command(const CollectiveArguments& options) {
  const Team team = join_ranks(options.devices, {options.plan.value_or("")});
  if (team.processes().rank() != 0) silence_output();
  const CollectiveTrial trial = trial_of(options, team);
  const CollectiveOutcome outcome = try_collective(team, trial);
  const double seconds = outcome.median().count();
  const double speed = seconds > 0 ? static_cast<double>(outcome.bytes) / seconds / 1e9 : 0;
  if (options.json) {
    print_json({{"ok", outcome.fault.empty()},
                {"seconds", seconds},
                {"modelled", outcome.modelled},
                {"kind", options.kind},
                {"devices", team.size()},
                {"mechanism", outcome.mechanism},
                {"bytes", trial.bytes},
                {"bytes_received", outcome.bytes},
                {"gb_per_second", speed},
                {"least_seconds", outcome.times.front().count()},
                {"most_seconds", outcome.times.back().count()},
                {"scratch_bytes", outcome.scratch_bytes}});
  } else if (outcome.fault.empty()) {
    fmt::print("{} on {} device{}, by {}\n", options.kind, team.size(), team.size() == 1 ? "" : "s", outcome.mechanism);
    fmt::print("{:.4g} ms, {:.4g} GB/s in all ({})\n", seconds * 1e3, speed,
               outcome.modelled ? "modelled"
                                : fmt::format("median of {}, from {:.4g} to {:.4g} ms", trial.repeats,
                                              outcome.times.front().count() * 1e3, outcome.times.back().count() * 1e3));
    fmt::print("ok: {} arrived intact, with {} of scratch a device\n", format_bytes(outcome.bytes),
               format_bytes(outcome.scratch_bytes));
  }
  if (!outcome.fault.empty()) throw DeviceError(outcome.fault);
}

}  // namespace

void add_collective_command(CLI::App& app) {
  const auto options = std::make_shared<CollectiveArguments>();
  CollectiveTrial& trial = options->trial;
  CLI::App& command = add_command(app, "collective", "Run, verify and time a collective",
                                  "yoke collective all2all --devices cuda --bytes 268435456");
  one_of(command.add_option("kind", options->kind, "The collective"),
         {"all2all", "scatter", "gather", "broadcast", "allreduce"})
      ->required();
  add_devices_option(command, options->devices);
  add_count(command, "--bytes", trial.bytes, "A device's share: all that it sends in all2all, else its message", 0);
  add_root_option(command, options->root);
  command.add_option("--plan", options->plan, "Follow this plan, in gossip's format")->type_name("PLAN.json");
  command.add_option("--uneven", trial.uneven_seed, "Give the messages random sizes, some empty and some very large")
      ->transform(whole_number(0, UINT32_MAX))
      ->type_name("SEED");
  add_count(command, "--max-scratch", trial.options.max_scratch_bytes, "Bytes of scratch a device; more goes in rounds",
            0)
      ->default_str("");
  one_of(command.add_option("--model", trial.options.model, "What moves the data across processes"),
         {"auto", "nccl", "mpi"})
      ->capture_default_str();
  command.add_option("--repeats", options->repeats, "Timed runs; 5 unless given, or 1 on sim")
      ->transform(whole_number(1, 10'000))
      ->type_name("N");
  add_timeout_option(command);
  command.add_flag("--json", options->json, "Print one JSON object");
  command.callback([options] { run_collective_command(*options); });
}

}  // namespace yoke::cli
