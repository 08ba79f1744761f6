#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/assembly/devices.hpp>
#include <yoke/core/size.hpp>
#include <yoke/diagnose/bandwidth.hpp>

#include "arguments.hpp"
#include "commands.hpp"
#include "device_options.hpp"
#include "interrupt.hpp"
#include "link_report.hpp"
#include "progress.hpp"

namespace yoke::cli {
namespace {

struct BandwidthArguments {
  std::string devices = "auto";
  std::size_t bytes = 0;
  bool json = false;
};

/// The direct mechanisms in their order, and then the staged copy.
constexpr std::array<const char*, 4> ways{"copy", "load", "store", "staged"};
constexpr std::array<const char*, 2> host_ways{"from_host", "to_host"};

struct Figure {
  const char* key;
  const char* title;
  std::optional<double> LinkSpeed::* value;
};
constexpr std::array link_figures{
    Figure{"gb_per_second", "GB/s one way", &LinkSpeed::gb_per_second},
    Figure{"both_ways_gb_per_second", "GB/s both ways", &LinkSpeed::both_ways_gb_per_second},
    Figure{"latency_microseconds", "latency in microseconds", &LinkSpeed::latency_microseconds}};

struct Survey {
  std::vector<Device> devices;
  bool modelled = false;
  BandwidthOptions method;
  std::vector<std::vector<std::array<LinkSpeed, ways.size()>>> pairs;  ///< by sender, then receiver
  std::vector<std::array<LinkSpeed, host_ways.size()>> host;
  Faults faults;
};

void measure(Survey& survey) {
  BandwidthMeter meter(survey.method);
  Progress progress({.total = std::ssize(survey.devices) * std::ssize(survey.devices), .unit = "pairs"});
  std::int64_t done = 0;
  for (const Device& from : survey.devices) {
    const auto& host = survey.host.emplace_back(std::array{meter.from_host(from), meter.to_host(from)});
    survey.faults.note("the host", from.label(), "copy", host[0].verdict);
    survey.faults.note(from.label(), "the host", "copy", host[1].verdict);
    auto& row = survey.pairs.emplace_back();
    for (const Device& to : survey.devices) {
      throw_if_interrupted();
      auto& speeds = row.emplace_back();
      std::ranges::transform(all_mechanisms, speeds.begin(), [&](Mechanism by) { return meter.direct(from, to, by); });
      speeds.back() = meter.staged(from, to);
      for (std::size_t way = 0; way < ways.size(); ++way) {
        survey.faults.note(from.label(), to.label(), ways.at(way), speeds.at(way).verdict);
      }
      progress.update(++done);
    }
  }
}

void add_speeds(Json& entry, std::span<const char* const> names, std::span<const LinkSpeed> speeds) {
  for (std::size_t way = 0; way < names.size(); ++way) {
    Json& object = entry[names[way]] = verdict_json(speeds[way].verdict);
    for (const Figure& figure : link_figures) {
      const std::optional<double>& value = speeds[way].*figure.value;
      object[figure.key] = value ? Json(*value) : Json();
    }
  }
}

Json report_json(const Survey& survey) {
  Json report{{"ok", survey.faults.empty()},
              {"modelled", survey.modelled},
              {"bytes", survey.method.bytes},
              {"devices", Json::array()},
              {"pairs", Json::array()}};
  for (std::size_t from = 0; from < survey.devices.size(); ++from) {
    for (std::size_t to = 0; to < survey.devices.size(); ++to) {
      Json entry = from == to ? Json{{"label", survey.devices[from].label()}} : Json{{"from", from}, {"to", to}};
      add_speeds(entry, ways, survey.pairs[from][to]);
      if (from == to) add_speeds(entry, host_ways, survey.host[from]);
      report[from == to ? "devices" : "pairs"].push_back(entry);
    }
  }
  return report;
}

std::string cell(const LinkSpeed& speed, const Figure& figure) {
  if (speed.verdict.state == LinkState::corrupt) return "CORRUPT";
  const std::optional<double>& value = speed.*figure.value;
  return value ? fmt::format("{:.{}f}", *value, *value < 10 ? 2 : 1) : "-";
}

void print_report(const Survey& survey) {
  print_devices(survey.devices);
  fmt::print("\n{} for verified transfers of {}; - where there is no such path\n",
             survey.modelled ? "Modelled figures" : "Medians", format_bytes(survey.method.bytes));
  const auto count = static_cast<int>(survey.devices.size());
  for (const Figure& figure : link_figures) {
    for (std::size_t way = 0; way < ways.size(); ++way) {
      print_matrix(fmt::format("{}: {}", ways.at(way), figure.title), count,
                   [&](int from, int to) { return cell(survey.pairs[from][to].at(way), figure); });
      for (std::size_t direction = 0; way == 0 && direction < host_ways.size(); ++direction) {
        fmt::print("{:>7}", direction == 0 ? "host to" : "to host");
        for (const auto& host : survey.host) fmt::print("{:>9}", cell(host.at(direction), figure));
        fmt::print("\n");
      }
    }
  }
  survey.faults.print();
}

void run_bandwidth_command(const BandwidthArguments& options) {
  if (!is_first_rank()) return;
  Survey survey{.devices = devices(options.devices)};
  survey.modelled = survey.devices.front().info().modelled_time;
  // A model has no noise, and no cache that a transfer must outgrow.
  if (survey.modelled) survey.method = {.bytes = LinkProbe::quick_bytes, .rounds = 1, .max_batch = 1};
  if (options.bytes > 0) survey.method.bytes = options.bytes;
  measure(survey);
  if (options.json) {
    print_json(report_json(survey));
  } else {
    print_report(survey);
  }
  survey.faults.throw_if_any();
}

}  // namespace

void add_bandwidth_command(CLI::App& app) {
  const auto options = std::make_shared<BandwidthArguments>();
  CLI::App& command = add_command(app, "bandwidth", "Measure bandwidth and latency between the devices and the host",
                                  "yoke bandwidth --devices cuda:0,1");
  add_devices_option(command, options->devices);
  add_count(command, "--bytes", options->bytes, "The size of each transfer; 64 MiB unless given, or 4 MiB on sim");
  add_timeout_option(command);
  command.add_flag("--json", options->json, "Print one JSON object");
  command.callback([options] { run_bandwidth_command(*options); });
}

}  // namespace yoke::cli
