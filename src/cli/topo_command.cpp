#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>

#include <yoke/io/outputs.hpp>
#include <yoke/topology/render.hpp>

#include "arguments.hpp"
#include "commands.hpp"
#include "link_report.hpp"
#include "machine_options.hpp"

namespace yoke::cli {
namespace {

struct TopoArguments {
  MachineOptions machine;
  std::optional<std::string> svg;
  std::optional<std::string> title;
  bool json = false;
};

void run_topo_command(const TopoArguments& options) {
  if (!is_first_rank()) return;
  const Machine machine = options.machine.find();
  if (options.svg) {
    Outputs outputs({options.machine.source()});
    OutputFile& drawing = outputs.add({*options.svg, FileKind::svg});
    drawing.append(to_svg(machine, options.title.value_or(options.machine.name_or("Topology"))));
    outputs.commit();
  }
  fmt::print("{}", options.json ? to_json(machine) : to_table(machine));
}

}  // namespace

void add_topo_command(CLI::App& app) {
  const auto options = std::make_shared<TopoArguments>();
  CLI::App& command = add_command(app, "topo", "Show how the devices of this machine, or of a file, are wired",
                                  "nvidia-smi topo -m | yoke topo - --svg wiring.svg");
  options->machine.add_to(command);
  CLI::Option* svg = command.add_option("--svg", options->svg, "Draw the wiring in this file")->type_name("FILE");
  command.add_option("--title", options->title, "The drawing's title")->needs(svg);
  command.add_flag("--json", options->json, "Print one JSON object, which is itself a topology file");
  command.callback([options] { run_topo_command(*options); });
}

}  // namespace yoke::cli
