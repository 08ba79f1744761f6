#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/assembly/devices.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>

#include "arguments.hpp"
#include "commands.hpp"
#include "device_options.hpp"
#include "interrupt.hpp"
#include "link_report.hpp"
#include "progress.hpp"

namespace yoke::cli {
namespace {

struct CheckArguments {
  std::string devices = "auto";
  std::size_t bytes = LinkProbe::quick_bytes;
  bool json = false;
};

struct PairResult {
  int from = 0;
  int to = 0;
  std::array<LinkVerdict, all_mechanisms.size()> verdicts;
  Seconds duration{};

  [[nodiscard]] const LinkVerdict& of(Mechanism mechanism) const {
    return verdicts.at(static_cast<std::size_t>(mechanism));
  }
};

/// Appends as it goes, row by row, so that the results so far survive a hang. A device is also paired with itself.
void check_pairs(std::span<const Device> all, std::size_t bytes, std::vector<PairResult>& results, Faults& faults) {
  LinkProbe probe(bytes);
  Progress progress({.total = std::ssize(all) * std::ssize(all), .unit = "pairs"});
  for (int from = 0; from < std::ssize(all); ++from) {
    for (int to = 0; to < std::ssize(all); ++to) {
      throw_if_interrupted();
      const Stopwatch watch;
      PairResult result{from, to};
      std::ranges::transform(all_mechanisms, result.verdicts.begin(), [&](Mechanism mechanism) {
        LinkVerdict verdict = probe.check(all[from], all[to], mechanism);
        faults.note(all[from].label(), all[to].label(), to_string(mechanism), verdict);
        return verdict;
      });
      result.duration = watch.elapsed();
      results.push_back(result);
      progress.update(std::ssize(results));
    }
  }
}

Json report_json(std::span<const Device> all, const std::vector<PairResult>& results, bool ok) {
  Json report{{"ok", ok}, {"devices", Json::array()}, {"pairs", Json::array()}};
  for (const PairResult& result : results) {
    const bool within = result.from == result.to;
    Json entry = within ? Json{{"label", all[result.from].label()}} : Json{{"from", result.from}, {"to", result.to}};
    entry["ok"] = std::ranges::count(result.verdicts, LinkState::corrupt, &LinkVerdict::state) == 0;
    for (const Mechanism mechanism : all_mechanisms) {
      entry[std::string(to_string(mechanism))] = verdict_json(result.of(mechanism));
    }
    entry["seconds"] = result.duration.count();
    report[within ? "devices" : "pairs"].push_back(entry);
  }
  return report;
}

void print_report(std::span<const Device> all, const std::vector<PairResult>& results) {
  print_devices(all);
  const auto count = static_cast<int>(all.size());
  for (const Mechanism mechanism : all_mechanisms) {
    print_matrix(to_string(mechanism), count, [&](int from, int to) {
      const LinkState state = results[(from * count) + to].of(mechanism).state;
      return std::string(state == LinkState::corrupt ? "CORRUPT" : to_string(state));
    });
  }
  // That a pair lacks access is plain from the matrices. That the driver promised it and then refused is not.
  for (const PairResult& result : results) {
    const LinkVerdict& copy = result.of(Mechanism::copy);
    if (copy.state != LinkState::staged || !all[result.from].has_peer_access_to(all[result.to])) continue;
    fmt::print("staged from {} to {}: {}\n", all[result.from].label(), all[result.to].label(), copy.detail);
  }
}

void run_check_command(const CheckArguments& options) {
  if (!is_first_rank()) return;
  const std::vector<Device> all = devices(options.devices);
  std::vector<PairResult> results;
  Faults faults;
  try {
    check_pairs(all, options.bytes, results, faults);
  } catch (const Timeout& hang) {
    Json report = report_json(all, results, false);
    report["error"] = hang.what();
    if (options.json) {
      print_json(report);
    } else {
      faults.print();
    }
    throw;
  }
  if (options.json) {
    print_json(report_json(all, results, faults.empty()));
  } else {
    print_report(all, results);
    faults.print();
    if (faults.empty()) fmt::print("\nok: every transfer of {} arrived intact\n", format_bytes(options.bytes));
  }
  faults.throw_if_any();
}

}  // namespace

void add_check_command(CLI::App& app) {
  const auto options = std::make_shared<CheckArguments>();
  CLI::App& command = add_command(app, "check", "Move and verify data over each directed pair, by each mechanism",
                                  "yoke check --devices cuda --timeout 10");
  add_devices_option(command, options->devices);
  add_count(command, "--bytes", options->bytes, "The size of each transfer");
  add_timeout_option(command);
  command.add_flag("--json", options->json, "Print one JSON object");
  command.callback([options] { run_check_command(*options); });
}

}  // namespace yoke::cli
