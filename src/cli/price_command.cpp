// Prices the options of a CSV file by Monte Carlo.

#include <algorithm>
#include <optional>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/core/error.hpp>
#include <yoke/io/outputs.hpp>

#include "commands.hpp"
#include "device_options.hpp"
#include "interrupt.hpp"
#include "output.hpp"
#include "price/report.hpp"
#include "progress.hpp"
#include "ranks.hpp"

namespace yoke::cli {
namespace {

using namespace apps;

struct PriceArguments : Pricing {
  std::string file;
  std::optional<std::string> output;
  std::string devices = "auto";
  bool json = false;
};

/// Only the first rank reads, so the file may be a pipe, or on its node alone.
OptionFile load(const std::string& path, ProcessGroup& processes) {
  std::string text;
  processes.agree([&] {
    if (processes.rank() == 0) text = read_option_text(path);
  });
  const std::size_t size = text.size();
  text.resize(processes.all_gather_values<std::size_t>({&size, 1}).front());
  processes.broadcast(std::as_writable_bytes(std::span(text)), 0);
  try {
    return parse_option_file(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
}

/// Throws Error if any price has a warning, naming the first row and counting the others.
void require_sound(const OptionFile& file, std::span<const Price> prices) {
  const auto has_warning = [](const Price& price) { return !price.warning.empty(); };
  const auto first = std::ranges::find_if(prices, has_warning);
  if (first == prices.end()) return;
  const auto others = std::count_if(first + 1, prices.end(), has_warning);
  throw Error(fmt::format("row {}: {}{}", file.options[first - prices.begin()].row, first->warning,
                          others > 0 ? fmt::format("; the results mark it and {} more", others) : ""));
}

void run_price_command(PriceArguments options) {
  const Team team = join_ranks(options.devices, {options.file});
  ProcessGroup& processes = team.processes();
  Outputs outputs({options.file, simulated_machine_file(options.devices)});
  OutputFile* output = nullptr;
  processes.agree([&] {
    if (processes.rank() != 0) return silence_output();
    if (options.output) output = &outputs.add({*options.output, FileKind::csv});
  });
  const OptionFile file = load(options.file, processes);
  if (options.output && options.output->ends_with(".tsv") && file.separator != '\t') {
    throw InputError(fmt::format("{} would not be separated by tabs, since {} is not", *options.output, options.file));
  }

  double steps = 0;
  for (const Option& option : file.options) steps += static_cast<double>(options.paths) * option.steps;
  const bool known = !options.target_error && steps < 1e18;
  Progress progress({.total = known ? static_cast<std::int64_t>(steps) : 0, .unit = "steps"});
  std::int64_t done = 0;
  options.progress = [&](std::int64_t more) {
    progress.update(done += more);
    throw_if_interrupted();
  };
  const Stopwatch watch;
  const std::vector<Price> prices = price_options(team, file.options, options);
  const double seconds = watch.elapsed().count();
  progress.clear();

  processes.agree([&] {
    if (output != nullptr) output->append(prices_as_csv(file, prices));
    outputs.commit();
  });
  if (output_is_silenced()) return require_sound(file, prices);
  if (options.json) {
    fmt::print("{{\n  \"options\": [\n");
    print_prices_as_json(file, prices);
    fmt::print("  ],\n  \"seed\": {},\n  \"backend\": {},\n  \"devices\": {},\n  \"seconds\": {}\n}}\n", options.seed,
               Json(team.local_devices().front().info().backend).dump(), team.size(), seconds);
  } else if (options.output) {
    fmt::print("Wrote {} price{} to {}\n", prices.size(), prices.size() == 1 ? "" : "s", *options.output);
  } else {
    fmt::print("{}", prices_as_table(file, prices));
  }
  require_sound(file, prices);
}

}  // namespace

void add_price_command(CLI::App& app) {
  const auto options = std::make_shared<PriceArguments>();
  CLI::App& command = add_command(app, "price", "Price European, Asian and barrier options by Monte Carlo",
                                  "yoke price options.csv --paths 1e7 -o prices.csv");
  command
      .add_option("FILE", options->file,
                  "CSV with the columns type, spot, strike, rate, volatility and years, and perhaps dividend, style, "
                  "barrier and steps")
      ->required();
  const CLI::Option* paths =
      add_count(command, "--paths", options->paths, "Paths for each option", 3, MonteCarlo::max_paths);
  command
      .add_option("--standard-error", options->target_error,
                  "Run until every price has this standard error, and fail at --paths (then 2^32 unless given)")
      ->check(positive_number());
  add_count(command, "--seed", options->seed, "Chooses the random numbers", 0);
  command.add_option("-o,--output", options->output, "Write the file's columns and the results as CSV")
      ->type_name("FILE");
  add_devices_option(command, options->devices);
  add_timeout_option(command);
  command.add_flag("--json", options->json, "Print one JSON object");
  command.callback([options, paths] {
    if (options->target_error && paths->empty()) options->paths = ErrorTarget{}.max_paths;
    run_price_command(*options);
  });
}

}  // namespace yoke::cli
