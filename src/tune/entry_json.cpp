#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "tune/entry_json.hpp"

namespace yoke::detail {
namespace {

using Json = nlohmann::ordered_json;
/// Entries are read as unordered JSON. An ordered object copies its members as it grows, and copying a deeply nested
/// one overflows the stack.
using Unordered = nlohmann::json;

constexpr int format_version = 1;

Tuning read_entry(const Unordered& entry) {
  const int version = entry.at("version");
  if (version > format_version)
    throw NewerEntry(fmt::format("it has version {}, and this yoke reads {}", version, format_version));
  Tuning tuning{.source = Tuning::Source::cached,
                .choice = entry.at("choice"),
                .modelled = entry.at("modelled"),
                .search_seconds = entry.at("search_seconds")};
  for (const Unordered& part : entry.at("key")) tuning.key.push_back({part.at("name"), part.at("value")});
  for (const Unordered& each : entry.at("candidates")) {
    tuning.candidates.push_back(
        {each.at("name"), each.at("seconds"), each.at("spread"), each.at("samples"), each.value("rejection", "")});
  }
  for (const Unordered& variable : entry.at("environment")) {
    tuning.environment.push_back({variable.at("rank"), variable.at("name")});
    if (!variable.at("value").is_null()) tuning.environment.back().value = variable.at("value").get<std::string>();
  }
  return tuning;
}

}  // namespace

std::string entry_to_json(const Tuning& tuning) {
  Json entry{{"version", format_version},
             {"choice", tuning.choice},
             {"modelled", tuning.modelled},
             {"search_seconds", tuning.search_seconds}};
  for (const char* list : {"key", "environment", "candidates"}) entry[list] = Json::array();
  for (const KeyPart& part : tuning.key) entry["key"].push_back({{"name", part.name}, {"value", part.value}});
  for (const DeviceVariable& variable : tuning.environment) {
    entry["environment"].push_back(
        {{"rank", variable.rank}, {"name", variable.name}, {"value", variable.value ? Json(*variable.value) : Json()}});
  }
  for (const CandidateTiming& each : tuning.candidates) {
    entry["candidates"].push_back(
        {{"name", each.name}, {"seconds", each.seconds}, {"spread", each.spread}, {"samples", each.samples}});
    if (!each.rejection.empty()) entry["candidates"].back()["rejection"] = each.rejection;
  }
  return entry.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Tuning entry_from_json(std::string_view text) {
  try {
    return read_entry(Unordered::parse(text));
  } catch (const Json::exception&) {
    throw InputError("it is damaged");
  }
}

}  // namespace yoke::detail
