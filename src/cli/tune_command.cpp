#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/core/error.hpp>
#include <yoke/tune/cache.hpp>

#include "arguments.hpp"
#include "commands.hpp"
#include "link_report.hpp"

namespace yoke::cli {
namespace {

struct TuneArguments {
  std::string action;
  bool json = false;
};

Json to_json(const TuningEntry& entry) {
  const Tuning& tuning = entry.tuning;
  Json object{{"path", entry.path},          {"choice", tuning.choice},
              {"modelled", tuning.modelled}, {"search_seconds", tuning.search_seconds},
              {"key", Json::array()},        {"environment", Json::array()},
              {"candidates", Json::array()}};
  for (const auto& [name, value] : tuning.key) object["key"].push_back({{"name", name}, {"value", value}});
  for (const auto& [rank, name, value] : tuning.environment)
    object["environment"].push_back({{"rank", rank}, {"name", name}, {"value", value ? Json(*value) : Json()}});
  for (const auto& [name, seconds, spread, samples, rejection] : tuning.candidates) {
    object["candidates"].push_back(
        {{"name", name}, {"seconds", seconds}, {"spread", spread}, {"samples", samples}, {"rejection", rejection}});
  }
  return object;
}

std::string count_of(std::size_t entries) { return fmt::format("{} {}", entries, entries == 1 ? "entry" : "entries"); }

void list(const TuneArguments& options, const std::string& folder) {
  const std::vector<TuningEntry> entries = list_tuning_cache(folder);
  if (options.json) {
    Json objects = Json::array();
    for (const TuningEntry& entry : entries) objects.push_back(to_json(entry));
    return print_json({{"folder", folder}, {"entries", objects}});
  }
  for (const TuningEntry& entry : entries) fmt::print("{}\n{}\n", entry.path, to_string(entry.tuning));
  fmt::print("{} in {}\n", count_of(entries.size()), folder);
}

void run_tune_command(const TuneArguments& options) {
  if (!is_first_rank()) return;
  const std::string folder = tuning_cache_folder();
  if (folder.empty()) throw InputError("there is no cache folder; set YOKE_CACHE_DIR, XDG_CACHE_HOME or HOME");
  if (options.action == "list") return list(options, folder);
  const std::size_t removed = clear_tuning_cache(folder);
  if (options.json) return print_json({{"folder", folder}, {"entries", Json::array()}, {"removed", removed}});
  fmt::print("Removed {} from {}\n", count_of(removed), folder);
}

}  // namespace

void add_tune_command(CLI::App& app) {
  const auto options = std::make_shared<TuneArguments>();
  CLI::App& command = add_command(app, "tune", "Show or empty the cache of tuned choices", "yoke tune list");
  one_of(command.add_option("ACTION", options->action, "The cache is in $YOKE_CACHE_DIR, else in the XDG cache folder")
             ->required(),
         {"list", "clear"});
  command.add_flag("--json", options->json, "Print one JSON object");
  command.callback([options] { run_tune_command(*options); });
}

}  // namespace yoke::cli
