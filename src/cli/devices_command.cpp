#include <algorithm>
#include <memory>
#include <string>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <yoke/assembly/devices.hpp>
#include <yoke/core/size.hpp>

#include "arguments.hpp"
#include "commands.hpp"
#include "device_options.hpp"
#include "output.hpp"
#include "ranks.hpp"

namespace yoke::cli {
namespace {

struct DevicesArguments {
  std::string devices = "auto";
  bool json = false;
};

Json describe_backends() {
  Json list = Json::array();
  for (const BackendStatus& backend : backends()) {
    list.push_back({{"name", backend.name}, {"devices", backend.devices.size()}, {"reason", backend.reason}});
  }
  return list;
}

Json describe_device(const Device& device, const Team& team) {
  const DeviceInfo& info = device.info();
  return {{"label", info.label},
          {"backend", info.backend},
          {"name", info.name},
          {"uuid", info.uuid},
          {"pci_address", info.pci_address},
          {"numa_node", info.numa_node},
          {"memory_bytes", info.memory_bytes},
          {"processors", info.processors},
          {"rank", team.processes().rank()}};
}

/// Those that could be chosen instead, such as another vendor's. The CPU always can.
Json describe_other_devices(const Team& team, const Json& chosen) {
  Json others = Json::array();
  for (const BackendStatus& backend : backends()) {
    for (const Device& device : backend.devices) {
      const auto is_it = [&](const Json& one) { return one["uuid"] == device.info().uuid; };
      if (backend.name != "cpu" && std::ranges::none_of(chosen, is_it)) others.push_back(describe_device(device, team));
    }
  }
  return others;
}

Json describe_devices(const Team& team) {
  Json mine = Json::array();
  for (const Device& device : team.local_devices()) mine.push_back(describe_device(device, team));
  Json all = Json::array();
  const std::string text = mine.dump(-1, ' ', false, Json::error_handler_t::replace);
  for (const std::string& of_rank : team.processes().all_gather_text(text)) {
    for (const Json& device : Json::parse(of_rank)) all.push_back(device);
  }
  return all;
}

Json describe_model(const Team& team, const Model& model) {
  const std::string reason = team.obstacle(model);
  Json flags = Json::array();
  for (const ModelFlag& flag : model_flags()) {
    if (!(model.accepts.*flag.member)) continue;
    ModelFlags alone;
    alone.*flag.member = true;
    const std::string flag_reason = team.obstacle(model, alone);
    flags.push_back({{"name", flag.name}, {"available", flag_reason.empty()}, {"reason", flag_reason}});
  }
  return {{"name", model.name},
          {"transport", model.transport},
          {"available", reason.empty()},
          {"reason", reason},
          {"flags", flags}};
}

std::string text_of(const Json& object, const char* key) { return object[key].get<std::string>(); }

void print_model(const Json& model, bool automatic) {
  const std::string name = text_of(model, "name");
  if (!model["available"].get<bool>()) return fmt::print("  {:<28} no: {}\n", name, text_of(model, "reason"));
  std::string flags;
  std::string refusals;
  for (const Json& flag : model["flags"]) {
    if (flag["available"].get<bool>()) {
      flags += fmt::format(" [-{}]", text_of(flag, "name"));
    } else {
      refusals += fmt::format("; {}", text_of(flag, "reason"));
    }
  }
  fmt::print("  {:<28} yes{}{}{}\n", name, automatic ? " (auto)" : "", flags, refusals);
}

void print_devices(const char* title, const Json& devices, bool several_ranks) {
  fmt::print("\n{}\n", title);
  for (const Json& device : devices) {
    std::vector<std::string> facts{text_of(device, "name"), format_bytes(device["memory_bytes"].get<std::size_t>())};
    if (const int node = device["numa_node"].get<int>(); node >= 0) facts.push_back(fmt::format("NUMA node {}", node));
    facts.insert(facts.end(), {text_of(device, "pci_address"), text_of(device, "uuid")});
    std::erase(facts, "");
    const std::string rank = several_ranks ? fmt::format("rank {:<4}", device["rank"].get<int>()) : "";
    fmt::print("  {}{:<13} {}\n", rank, text_of(device, "label"), fmt::join(facts, ", "));
  }
}

void print_tables(const Json& report, bool several_ranks) {
  fmt::print("Back ends\n");
  for (const Json& backend : report["backends"]) {
    const int count = backend["devices"].get<int>();
    fmt::print(
        "  {:<6}{}\n", text_of(backend, "name"),
        count == 0 ? "none: " + text_of(backend, "reason") : fmt::format("{} device{}", count, count > 1 ? "s" : ""));
  }
  print_devices("Devices", report["devices"], several_ranks);
  if (!report["other_devices"].empty()) print_devices("Other devices", report["other_devices"], false);
  fmt::print("\nModels\n");
  for (const Json& model : report["models"]) print_model(model, model["name"] == report["auto_model"]);
}

void run_devices_command(const DevicesArguments& options) {
  const Team team = join_ranks(options.devices);
  Json report{{"backends", describe_backends()}, {"devices", Json::array()}, {"models", Json::array()}};
  team.processes().collectively("listing devices", [&] {
    report["devices"] = describe_devices(team);
    report["other_devices"] = describe_other_devices(team, report["devices"]);
    report["auto_model"] = team.choose_model("auto").name;  // first, since it probes links
    for (const Model& model : models()) report["models"].push_back(describe_model(team, model));
  });
  if (team.processes().rank() != 0) return;
  if (options.json) return print_json(report);
  print_tables(report, team.processes().size() > 1);
}

}  // namespace

void add_devices_command(CLI::App& app) {
  const auto options = std::make_shared<DevicesArguments>();
  CLI::App& command = add_command(app, "devices", "List back ends, devices, and the models that can run on them",
                                  "mpirun -n 2 yoke devices --json");
  add_devices_option(command, options->devices);
  add_timeout_option(command);
  command.add_flag("--json", options->json, "Print one JSON object");
  command.callback([options] { run_devices_command(*options); });
}

}  // namespace yoke::cli
