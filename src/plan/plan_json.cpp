#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <yoke/core/error.hpp>
#include <yoke/plan/collective_plan.hpp>

#include "topology/formats.hpp"
#include "topology/json_text.hpp"

namespace yoke {
namespace {

using Json = nlohmann::json;

constexpr int format_version = 1;
constexpr std::size_t max_file_bytes = std::size_t{64} << 20;
constexpr int max_chunks = 1 << 30;

int whole_number(const Json& value, const std::string& name, int least, int most) {
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (number != std::floor(number) || number < least || number > most) {
    throw InputError(fmt::format("{} must be a whole number from {} to {}, not {:.20}", name, least, most,
                                 value.dump(-1, ' ', true)));
  }
  return static_cast<int>(number);
}

/// Null counts as absent.
const Json* find(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

int field(const Json& object, const char* key, int least, int most, std::optional<int> absent = {}) {
  const Json* value = find(object, key);
  if (value == nullptr && !absent) throw InputError(fmt::format("\"{}\" is missing", key));
  return value == nullptr ? *absent : whole_number(*value, fmt::format("\"{}\"", key), least, most);
}

/// A device that is repeated in a route means a wait, and is dropped. yoke orders the copies itself, from the real
/// sizes.
std::vector<int> read_stops(const Json& row, std::size_t index, int devices) {
  if (!row.is_array() || row.empty()) throw InputError(fmt::format("route {} must be a list of devices", index));
  const std::string name = fmt::format("each device of route {}", index);
  std::vector<int> stops;
  for (const Json& entry : row) {
    const int stop = whole_number(entry, name, 0, devices - 1);
    if (stops.empty() || stops.back() != stop) stops.push_back(stop);
  }
  return stops;
}

void read_routes(const Json& document, CollectivePlan& plan) {
  const Json* rows = find(document, "plan");
  if (rows == nullptr || !rows->is_array() || rows->empty()) throw InputError("\"plan\" must be a list of routes");
  const Json* chunks = find(document, "chunks");
  if (chunks != nullptr && (!chunks->is_array() || chunks->size() != rows->size())) {
    throw InputError(fmt::format("\"chunks\" must list a number for each of the {} routes", rows->size()));
  }
  std::map<std::pair<int, int>, int> taken;
  for (std::size_t index = 0; index < rows->size(); ++index) {
    PlanRoute& route = plan.routes.emplace_back(read_stops((*rows)[index], index, plan.devices));
    const auto entry = [&](int least, int most) {
      return chunks == nullptr ? least : whole_number((*chunks)[index], fmt::format("chunks[{}]", index), least, most);
    };
    if (plan.kind == CollectiveKind::broadcast) {
      route.first_chunk = entry(0, plan.chunks - 1);
    } else {
      int& so_far = taken[{route.stops.front(), route.stops.back()}];
      route.first_chunk = so_far;
      route.chunks = entry(1, plan.chunks);
      so_far += std::min(route.chunks, plan.chunks - so_far);  // an excess is for `validate` to report
    }
  }
}

CollectivePlan read_document(std::string_view text) {
  if (text.size() > max_file_bytes) throw InputError("a plan may have at most 64 MiB");
  const Json document = detail::parse_shallow_json(text);
  const Json* type = find(document, "type");
  if (type == nullptr || !type->is_string())
    throw InputError(R"(this is no plan: it needs a "type", such as "all2all")");
  if (const int version = field(document, "version", 1, max_chunks, format_version); version > format_version) {
    throw InputError(fmt::format("the plan has version {}, and this yoke reads version {}", version, format_version));
  }
  CollectivePlan plan{.kind = parse_collective_kind(type->get_ref<const std::string&>()),
                      .devices = field(document, "num_gpus", 1, CollectivePlan::max_devices),
                      .chunks = field(document, "num_chunks", 1, max_chunks, 1)};
  read_routes(document, plan);
  if (plan.kind != CollectiveKind::all_to_all) {
    const std::vector<int>& stops = plan.routes.front().stops;
    plan.root = field(document, "main_gpu", 0, plan.devices - 1,
                      plan.kind == CollectiveKind::gather ? stops.back() : stops.front());
  }
  validate(plan);
  return plan;
}

}  // namespace

CollectivePlan parse_plan(std::string_view text, std::string_view source) {
  try {
    return read_document(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
}

CollectivePlan read_plan(const std::string& path) { return parse_plan(detail::read_text(path, max_file_bytes), path); }

std::string to_json(const CollectivePlan& plan) {
  validate(plan);
  std::size_t length = 2;
  for (const PlanRoute& route : plan.routes) length = std::max(length, route.stops.size());
  std::vector<std::string> rows;
  std::vector<int> chunks;
  for (const PlanRoute& route : plan.routes) {
    std::vector<int> stops = route.stops;
    stops.resize(length, route.stops.back());
    if (plan.kind != CollectiveKind::broadcast) chunks.push_back(route.chunks);
    for (int chunk = 0; plan.kind == CollectiveKind::broadcast && chunk < route.chunks; ++chunk) {
      chunks.push_back(route.first_chunk + chunk);
    }
    rows.resize(chunks.size(), fmt::format("[{}]", fmt::join(stops, ", ")));
  }
  const std::string root =
      plan.kind == CollectiveKind::all_to_all ? "" : fmt::format("\n  \"main_gpu\": {},", plan.root);
  return fmt::format(R"({{
  "version": {},
  "type": "{}",
  "num_gpus": {},{}
  "num_steps": {},
  "num_chunks": {},
  "plan": [
    {}
  ],
  "chunks": [{}]
}}
)",
                     format_version, to_string(plan.kind), plan.devices, root, length - 1, plan.chunks,
                     fmt::join(rows, ",\n    "), fmt::join(chunks, ", "));
}

}  // namespace yoke
