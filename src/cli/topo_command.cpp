#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/core/error.hpp>
#include <yoke/io/output_file.hpp>
#include <yoke/runtime/discover.hpp>
#include <yoke/topology/render.hpp>

#include "arguments.hpp"
#include "commands.hpp"
#include "device_options.hpp"
#include "link_report.hpp"

namespace yoke::cli {
namespace {

struct Options {
  std::optional<std::string> file;
  std::string devices = "auto";
  std::string wiring = "auto";
  std::optional<std::string> svg;
  std::optional<std::string> title;
  bool json = false;
};

Machine find_machine(const Options& options) {
  const auto switched = options.wiring == "auto" ? std::nullopt : std::optional(options.wiring == "switched");
  if (options.file) return read_machine(*options.file == "-" ? "/dev/stdin" : *options.file, switched);
  Machine machine = discover_machine(devices(options.devices));
  if (switched) machine.set_switched(*switched);
  return machine;
}

void run(const Options& options) {
  if (!is_first_rank()) return;
  const Machine machine = find_machine(options);
  if (options.svg) {
    if (std::error_code missing; options.file && std::filesystem::equivalent(*options.file, *options.svg, missing)) {
      throw InputError(fmt::format("--svg {} would overwrite the topology that it draws", *options.svg));
    }
    const bool named = options.file && *options.file != "-";
    OutputFile drawing(*options.svg);
    drawing.append(to_svg(
        machine, options.title.value_or(named ? std::filesystem::path(*options.file).stem().string() : "Topology")));
    drawing.commit();
  }
  fmt::print("{}", options.json ? to_json(machine) : to_table(machine));
}

}  // namespace

void add_topo_command(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = add_command(app, "topo", "Shows how the devices of this machine, or of a file, are wired",
                                  "nvidia-smi topo -m | yoke topo - --svg wiring.svg");
  CLI::Option* file = command.add_option(
      "file", options->file, "yoke's JSON, or the output of nvidia-smi topo -m or rocm-smi --showtopo; - reads a pipe");
  add_devices_option(command, options->devices)->excludes(file);
  command.add_option("--wiring", options->wiring, "Whether NV# counts lanes per pair (direct) or per GPU (switched)")
      ->check(CLI::IsMember({"auto", "direct", "switched"}))
      ->capture_default_str();
  CLI::Option* svg = command.add_option("--svg", options->svg, "Draw the wiring in this file")->type_name("FILE");
  command.add_option("--title", options->title, "The drawing's title")->needs(svg);
  command.add_flag("--json", options->json, "Print one JSON object, which is itself a topology file");
  command.callback([options] { run(*options); });
}

}  // namespace yoke::cli
