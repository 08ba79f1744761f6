#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/io/outputs.hpp>
#include <yoke/plan/planner.hpp>
#include <yoke/topology/render.hpp>

#include "commands.hpp"
#include "link_report.hpp"
#include "machine_options.hpp"
#include "output.hpp"
#include "plan_file.hpp"

namespace yoke::cli {
namespace {

struct PlanArguments {
  std::string kind;
  MachineOptions machine;
  std::optional<int> root;
  std::optional<std::string> evaluate;
  std::optional<std::string> output;
  std::optional<std::string> svg;
  bool shortest_paths = false;
  bool json = false;
};

struct Report {
  CollectivePlan plan;
  std::string method;
  double cost = 0;
  double lower_bound = 0;
  double direct_cost = 0;
  Seconds planning{};
  std::vector<LinkLoad> links;

  [[nodiscard]] double gain() const { return cost > 0 ? direct_cost / cost : 1; }
};

Report assess(const PlanArguments& options, const Machine& machine) {
  const CollectiveKind kind = parse_collective_kind(options.kind);
  std::optional<CollectivePlan> given;
  if (options.evaluate) given = read_plan_for(*options.evaluate, kind, options.root, &machine);
  const int root = given ? given->root : options.root.value_or(0);
  const Stopwatch watch;
  const PlanResult best = plan_collective(
      machine, kind, root, options.shortest_paths ? PlanMethod::shortest_paths : PlanMethod::linear_program);
  Report report{.plan = given.value_or(best.plan), .lower_bound = best.lower_bound, .planning = watch.elapsed()};
  report.method = best.method == PlanMethod::linear_program ? "linear program" : "shortest paths";
  report.cost = plan_cost(report.plan, machine);
  report.direct_cost = plan_cost(direct_plan(kind, machine.size(), root), machine);
  report.links = link_loads(report.plan, machine);
  return report;
}

Json report_json(const Report& report) {
  const CollectivePlan& plan = report.plan;
  Json links = Json::array();
  for (const LinkLoad& link : report.links)
    links.push_back({{"name", link.name}, {"messages", link.messages}, {"load", link.load}});
  return {{"kind", to_string(plan.kind)},
          {"devices", plan.devices},
          {"root", plan.kind == CollectiveKind::all_to_all ? Json() : Json(plan.root)},
          {"cost", report.cost},
          {"lower_bound", report.lower_bound},
          {"direct_cost", report.direct_cost},
          {"gain", report.gain()},
          {"chunks", plan.chunks},
          {"routes", plan.routes.size()},
          {"method", report.method},
          {"planning_seconds", report.planning.count()},
          {"links", links}};
}

void print_report(const Report& report, const Machine& machine, const std::optional<std::string>& evaluated) {
  const CollectivePlan& plan = report.plan;
  const std::string root = plan.kind == CollectiveKind::all_to_all ? "" : fmt::format(" with root {}", plan.root);
  fmt::print("{}{} on {}\n", to_string(plan.kind), root, summarize(machine));
  fmt::print(
      "{} routes, {} chunk{} a message, {}\n\n", plan.routes.size(), plan.chunks, plan.chunks == 1 ? "" : "s",
      evaluated ? "from " + *evaluated : fmt::format("by {} in {:.2g} s", report.method, report.planning.count()));
  fmt::print("cost           {:<9.5g}messages per NVLink lane on the busiest link or port, modelled\n", report.cost);
  fmt::print("lower bound    {:.5g}\ndirect copies  {:.5g}\ngain           {:.3g} x\n", report.lower_bound,
             report.direct_cost, report.gain());
  if (!report.links.empty()) fmt::print("\n{:<22}{:>9}{:>9}\n", "link or port", "messages", "load");
  for (const LinkLoad& link : report.links) {
    fmt::print("{:<22}{:>9.4g}{:>9.4g}  {:#<{}}\n", link.name, link.messages, link.load, "",
               std::lround(30 * link.load / report.cost));
  }
}

/// Topologies are JSON too, and people edit those.
Target plan_target(const std::string& path) {
  Target target{path, FileKind::json};
  try {
    if (std::error_code unknown; std::filesystem::is_regular_file(path, unknown)) read_plan(path);
  } catch (const InputError&) {
    target.remedy_if_it_exists = "it is not a plan, so remove it or choose another name";
  }
  return target;
}

void run_plan_command(const PlanArguments& options) {
  if (!is_first_rank()) return;
  const Machine machine = options.machine.find();
  Outputs outputs({options.machine.source(), options.evaluate.value_or("")});
  OutputFile* plan_file = options.output ? &outputs.add(plan_target(*options.output)) : nullptr;
  OutputFile* drawing = options.svg ? &outputs.add({*options.svg, FileKind::svg}) : nullptr;

  const Report report = assess(options, machine);
  if (plan_file != nullptr) plan_file->append(to_json(report.plan));
  if (drawing != nullptr) {
    const std::string title = fmt::format("{} on {}", options.kind, options.machine.name_or("this machine"));
    drawing->append(to_svg(report.plan, machine, report.lower_bound, title));
  }
  outputs.commit();
  options.json ? print_json(report_json(report)) : print_report(report, machine, options.evaluate);
}

}  // namespace

void add_plan_command(CLI::App& app) {
  const auto options = std::make_shared<PlanArguments>();
  CLI::App& command = add_command(app, "plan", "Plan a collective for this machine's wiring, or for a file's",
                                  "yoke plan all2all dgx1.txt -o plan.json --svg plan.svg");
  suggest(command.add_option("kind", options->kind, "The collective"), {"all2all", "scatter", "gather", "broadcast"})
      ->type_name("all2all|scatter|gather|broadcast")
      ->required();
  options->machine.add_to(command);
  add_root_option(command, options->root);
  CLI::Option* output =
      command.add_option("-o,--output", options->output, "Write the plan, in gossip's format")->type_name("PLAN.json");
  command.add_option("--evaluate", options->evaluate, "Validate and assess this plan instead")
      ->type_name("PLAN.json")
      ->excludes(output);
  command.add_option("--svg", options->svg, "Draw the plan in this file")->type_name("FILE");
  command.add_flag("--shortest-paths", options->shortest_paths, "Plan as a build without Clp does");
  command.add_flag("--json", options->json, "Print one JSON object");
  command.callback([options] { run_plan_command(*options); });
}

}  // namespace yoke::cli
