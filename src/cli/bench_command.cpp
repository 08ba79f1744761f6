#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include <fmt/core.h>
#include <unistd.h>

#include <yoke/core/error.hpp>

#include "arguments.hpp"
#include "bench.hpp"
#include "bench_command.hpp"
#include "device_options.hpp"

namespace yoke::cli {
namespace {

/// Reading the table at run time would link every benchmark.
consteval auto benchmark_names() {
  std::array<std::string_view, bench::benchmarks.size()> names;
  std::ranges::transform(bench::benchmarks, names.begin(), &bench::Benchmark::name);
  return names;
}

}  // namespace

void add_bench_command(CLI::App& app, std::function<void(const BenchArguments&)> run) {
  const auto options = std::make_shared<BenchArguments>();
  constexpr auto names = benchmark_names();
  CLI::App& command =
      add_command(app, "bench", "Measure the figures in the docs, each beside its baselines", "yoke bench jacobi");
  one_of(command.add_option("NAME", options->names, "The benchmarks to run; all unless given"),
         {names.begin(), names.end()});
  add_devices_option(command, options->devices);
  suggest(
      command.add_option("--model", options->models, "Have the models benchmark time only this one; may be repeated"),
      model_names())
      ->allow_extra_args(false);
  command.add_option("--svg", options->svg, "Draw the results in this file")->type_name("FILE");
  command.add_flag("--quick", options->quick,
                   "Use tiny sizes, to see that the benchmarks run; the figures mean nothing");
  command.add_flag("--json", options->json, "Print one JSON object");
  command.callback([options, action = std::move(run)] { action(*options); });
}

void hand_over_to_benchmarks(char* const* argv) {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("yoke-bench");
  execv(program.c_str(), argv);
  throw Unavailable(fmt::format("cannot start the benchmarks, {}: {}; `make` builds them, in a clone", program.string(),
                                std::generic_category().message(errno)));
}

}  // namespace yoke::cli
