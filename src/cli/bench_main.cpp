// yoke-bench, the program to which `yoke bench` hands its arguments.

#include <algorithm>
#include <optional>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <yoke/io/outputs.hpp>

#include "arguments.hpp"
#include "bench.hpp"
#include "bench_charts.hpp"
#include "bench_command.hpp"
#include "device_options.hpp"
#include "interrupt.hpp"
#include "output.hpp"
#include "program.hpp"
#include "ranks.hpp"

namespace yoke::cli {
namespace {

std::vector<bench::Benchmark> chosen(const BenchArguments& options) {
  const std::span<const bench::Benchmark> all = bench::benchmarks;
  if (options.names.empty()) return {all.begin(), all.end()};
  std::vector<bench::Benchmark> some;
  some.reserve(options.names.size());
  for (const std::string& name : options.names) some.push_back(*std::ranges::find(all, name, &bench::Benchmark::name));
  return some;
}

Json to_json(std::string_view benchmark, const bench::Figure& figure) {
  Json baselines = Json::array();
  for (const bench::Baseline& baseline : figure.baselines)
    baselines.push_back({{"name", baseline.name}, {"value", baseline.value}});
  Json object{{"benchmark", benchmark}, {"name", figure.name},           {"value", figure.value.median},
              {"unit", figure.unit},    {"spread", figure.value.spread}, {"modelled", figure.modelled},
              {"baselines", baselines}};
  if (!figure.group.empty()) object["group"] = figure.group;
  if (figure.devices > 0) object["devices"] = figure.devices;
  return object;
}

std::string rounded(double value) { return value < 1e4 ? fmt::format("{:.4g}", value) : fmt::format("{:.0f}", value); }

void print(const bench::Figure& figure, std::string_view previous_group) {
  if (figure.group != previous_group) fmt::print(" {}\n", figure.group);
  const std::string name = figure.devices > 0 ? fmt::format("{} on {}", figure.name, figure.devices) : figure.name;
  std::string line = fmt::format("  {:<56} {:>9} {:<8}", name, rounded(figure.value.median), figure.unit);
  line += figure.modelled ? " modelled" : fmt::format(" ±{:4.1f}%  ", figure.value.spread * 50);
  for (const bench::Baseline& baseline : figure.baselines) {
    line +=
        fmt::format("  {:.3g} x {} ({})", figure.value.median / baseline.value, baseline.name, rounded(baseline.value));
  }
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

void run_benchmarks(const BenchArguments& options) {
  setenv("YOKE_TUNE", "off", 0);  // so that no figure depends on what is in the cache
  const Team team = join_ranks(options.devices);
  if (team.processes().rank() != 0) silence_output();
  for (const std::string& model : options.models) find_model(model);
  Outputs outputs({simulated_machine_file(options.devices)});
  OutputFile* drawing = nullptr;
  team.processes().agree([&] {
    if (options.svg && !output_is_silenced()) drawing = &outputs.add({*options.svg, FileKind::svg});
  });

  const DeviceInfo& device = team.local_devices().front().info();
  Json results = Json::array();
  std::vector<Chart> charts;
  for (const bench::Benchmark& benchmark : chosen(options)) {
    if (!options.json) fmt::print("{}: {}, on {}\n", benchmark.name, benchmark.summary, device.name);
    std::vector<bench::Figure> figures;
    const auto report = [&](const bench::Figure& figure) {
      results.push_back(to_json(benchmark.name, figure));
      if (!options.json) print(figure, figures.empty() ? "" : figures.back().group);
      figures.push_back(figure);
      throw_if_interrupted();
    };
    benchmark.run({.team = team, .quick = options.quick, .report = report, .models = options.models});
    add_charts(charts, benchmark, figures);
  }

  if (drawing != nullptr) {
    const char* caveat = options.quick ? " (--quick: the figures mean nothing)" : "";
    drawing->append(to_svg(charts, fmt::format("yoke bench on {}{}", device.name, caveat)));
    outputs.commit();
  }
  if (options.json)
    print_json({{"device", device.name}, {"backend", device.backend}, {"quick", options.quick}, {"results", results}});
}

}  // namespace

}  // namespace yoke::cli

int main(int argc, char** argv) {
  using namespace yoke::cli;
  return run_program(argc, argv, [](CLI::App& app) { add_bench_command(app, run_benchmarks); });
}
