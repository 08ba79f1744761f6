#pragma once

// The benchmarks take a third as long to build as all the rest, so they are a program of their own, yoke-bench. Both
// programs declare the command, which gives yoke its help and completion.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "program.hpp"

namespace yoke::cli {

struct BenchArguments {
  std::vector<std::string> names;
  std::string devices = "auto";
  std::vector<std::string> models;
  std::optional<std::string> svg;
  bool quick = false;
  bool json = false;
};

void add_bench_command(CLI::App& app, std::function<void(const BenchArguments&)> run);

/// Replaces this process by the yoke-bench beside its program. Throws Unavailable if that cannot be started.
[[noreturn]] void hand_over_to_benchmarks(char* const* argv);

}  // namespace yoke::cli
