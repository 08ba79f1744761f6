// A program with the command's skeleton and no computation, for program_test.py.
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "arguments.hpp"
#include "interrupt.hpp"
#include "output.hpp"
#include "program.hpp"
#include "progress.hpp"

namespace yoke::cli {
namespace {

struct Options {
  std::int64_t nx = 7;
  int depth = 0;
  double tolerance = 0;
  bool csv = false;
  std::string action;
};

void work_until_interrupted(bool polls) {
  fmt::print(stderr, "started\n");
  Progress progress({.total = 100'000, .unit = "sweeps", .rate_unit = "Cell", .rate_scale = 1e8});
  for (int step = 1; step < 100'000; ++step) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    progress.update(step);
    if (polls) throw_if_interrupted();
  }
}

[[noreturn]] void save_slowly_once_interrupted() {
  fmt::print(stderr, "started\n");
  while (!interrupted()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  fmt::print(stderr, "saving\n");
  std::this_thread::sleep_for(std::chrono::minutes(1));
  throw Interrupted();
}

void run(const Options& options) {
  if (options.action == "save") save_slowly_once_interrupted();
  if (options.action == "fail") throw DeviceError("two\nlines");
  if (options.action == "exhaust") throw OutOfMemory("cpu", 2, 1);
  if (options.action == "silence") silence_output();
  if (options.action == "poll" || options.action == "hang") work_until_interrupted(options.action == "poll");
  print_json({{"nx", options.nx}, {"tol", options.tolerance}, {"csv", options.csv}, {"action", options.action}});
}

void add_sample_command(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = add_command(app, "sample", "Prints its options", "yoke sample -nx 3");
  single_dash(add_count(command, "--nx", options->nx, "Columns"));
  single_dash(command.add_flag("--csv", options->csv, "One line"));
  add_count(command, "--depth", options->depth, "Sweeps in a pass");
  command.add_option("--tol", options->tolerance, "Tolerance")->check(non_negative_number());
  command.add_option("--action", options->action, "What to do first");
  command.callback([options] { run(*options); });
}

}  // namespace
}  // namespace yoke::cli

int main(int argc, char** argv) { return yoke::cli::run_program(argc, argv, yoke::cli::add_sample_command); }
