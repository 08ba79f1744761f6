#pragma once

#include <string>

#include <yoke/comm/model.hpp>
#include <yoke/core/deadline.hpp>

#include "arguments.hpp"

namespace yoke::cli {

/// Adds `--devices`, whose value is for `yoke::devices`.
inline CLI::Option* add_devices_option(CLI::App& command, std::string& choice) {
  constexpr const char* help = "auto, cuda, cuda:0,2, cuda:0/4, hip, gpu, sycl, cpu, cpu/4 or sim:FILE";
  return suggest(command.add_option("--devices", choice, help), {"auto", "cuda", "hip", "gpu", "sycl", "cpu"})
      ->capture_default_str();
}

inline std::vector<std::string> model_names() {
  std::vector<std::string> names;
  for (const Model& model : models()) names.emplace_back(model.name);
  return names;
}

/// The file that a value of `--devices` names, if any.
inline std::string simulated_machine_file(const std::string& choice) {
  return choice.starts_with("sim:") ? choice.substr(4) : "";
}

/// Adds `--timeout`, which takes effect before the command runs.
inline CLI::Option* add_timeout_option(CLI::App& command) {
  return command
      .add_option_function<double>(
          "--timeout", [](double seconds) { set_timeout(Seconds(seconds)); },
          "Seconds until a wait counts as a hang; YOKE_TIMEOUT or 60 unless given")
      ->check(positive_number());
}

}  // namespace yoke::cli
