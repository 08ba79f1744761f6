#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <yoke/assembly/devices.hpp>
#include <yoke/runtime/discover.hpp>

#include "device_options.hpp"

namespace yoke::cli {

/// The machine that a command is about: this one, or a file's.
struct MachineOptions {
  std::optional<std::string> file;
  std::string devices = "auto";
  std::string wiring = "auto";

  void add_to(CLI::App& command) {
    CLI::Option* path = command.add_option(
        "file", file,
        "yoke's JSON, or the topology that nvidia-smi, rocm-smi, amd-smi or xpu-smi prints; - reads a pipe");
    add_devices_option(command, devices)->excludes(path);
    one_of(command.add_option("--wiring", wiring, "Whether NV# counts lanes per pair (direct) or per GPU (switched)"),
           {"auto", "direct", "switched"})
        ->capture_default_str();
  }

  [[nodiscard]] Machine find() const {
    const auto switched = wiring == "auto" ? std::nullopt : std::optional(wiring == "switched");
    if (file) return read_machine(source(), switched);
    Machine machine = discover_machine(yoke::devices(devices));
    if (switched) machine.set_switched(*switched);
    return machine;
  }

  /// The file's name without its folder and ending.
  [[nodiscard]] std::string name_or(const std::string& otherwise) const {
    return file && *file != "-" ? std::filesystem::path(*file).stem().string() : otherwise;
  }

  /// The file that the machine is read from, if any.
  [[nodiscard]] std::string source() const {
    return file == "-" ? "/dev/stdin" : file.value_or(simulated_machine_file(devices));
  }
};

}  // namespace yoke::cli
