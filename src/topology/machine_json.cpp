#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <yoke/core/error.hpp>
#include <yoke/topology/machine.hpp>

#include "topology/formats.hpp"
#include "topology/json_text.hpp"

namespace yoke {
namespace {

using Json = nlohmann::json;

constexpr int format_version = 1;
/// Beyond this, a list of every link would pass the size that the reader accepts.
constexpr int max_devices_with_all_links = 256;

/// One JSON object, whose errors say where it is. Null counts as absent.
class Fields {
 public:
  Fields(const Json& object, std::string place, std::initializer_list<std::string_view> keys)
      : object_(&object), place_(std::move(place)) {
    if (!object.is_object()) throw InputError(fmt::format("{} must be an object", place_));
    for (const auto& item : object.items()) {
      if (std::ranges::find(keys, item.key()) != keys.end()) continue;
      throw InputError(fmt::format("{} has an unknown key {:.40}; the keys are {}", place_, Json(item.key()).dump(),
                                   fmt::join(keys, ", ")));
    }
  }

  [[nodiscard]] const Json* find(const char* key) const {
    const auto found = object_->find(key);
    return found == object_->end() || found->is_null() ? nullptr : &*found;
  }

  [[noreturn]] void reject(const char* key, std::string_view wanted) const {
    throw InputError(fmt::format("\"{}\" of {} must be {}", key, place_, wanted));
  }

  template <class Integer>
  [[nodiscard]] Integer integer(const char* key, Integer low, Integer high, std::optional<Integer> absent = {}) const {
    const Json* value = find(key);
    if (value == nullptr && absent) return *absent;
    const double number = value != nullptr && value->is_number() ? value->get<double>() : NAN;
    if (number != std::floor(number) || number < static_cast<double>(low) || number > static_cast<double>(high)) {
      reject(key, fmt::format("a whole number from {} to {}", low, high));
    }
    return static_cast<Integer>(number);
  }

  [[nodiscard]] bool flag(const char* key, bool absent) const {
    const Json* value = find(key);
    if (value != nullptr && !value->is_boolean()) reject(key, "true or false");
    return value == nullptr ? absent : value->get<bool>();
  }

  [[nodiscard]] std::string text(const char* key) const {
    const Json* value = find(key);
    if (value != nullptr && !value->is_string()) reject(key, "a string");
    return value == nullptr ? "" : value->get<std::string>();
  }

 private:
  const Json* object_;
  std::string place_;
};

MachineDevice read_device(const Json& object, int index) {
  constexpr int most = std::numeric_limits<int>::max();
  const Fields fields(
      object, fmt::format("devices[{}]", index),
      {"name", "uuid", "pci_address", "partition", "partitions", "numa_node", "pcie_switch", "memory_bytes"});
  const int partitions = fields.integer<int>("partitions", 1, most, 1);
  return {.name = fields.text("name"),
          .uuid = fields.text("uuid"),
          .pci_address = fields.text("pci_address"),
          .partition = fields.integer<int>("partition", 0, partitions - 1, 0),
          .partitions = partitions,
          .numa_node = fields.integer<int>("numa_node", -1, most, -1),
          .pcie_switch = fields.integer<int>("pcie_switch", -1, most, -1),
          .memory_bytes = fields.integer<std::size_t>("memory_bytes", 0, std::size_t{1} << 53, 0)};
}

LinkKind read_kind(const Fields& fields) {
  std::string name = fields.text("kind");
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  for (int value = 0; value <= static_cast<int>(LinkKind::sys); ++value) {
    if (to_string(static_cast<LinkKind>(value)) == name) return static_cast<LinkKind>(value);
  }
  fields.reject("kind", "nvlink, xgmi, xelink, pix, pxb, phb, node, sys or local");
}

Link read_link(const Fields& fields) {
  Link link{.kind = read_kind(fields)};
  link.peer_access = fields.flag("peer_access", link.kind != LinkKind::sys);
  if (is_fabric(link.kind)) {
    link.lanes = fields.integer<int>("lanes", 1, detail::max_link_lanes, 1);
  } else if (fields.integer<int>("lanes", 0, detail::max_link_lanes, 0) != 0) {
    fields.reject("lanes", "0, because only nvlink, xgmi and xelink have lanes");
  }
  if (const Json* speed = fields.find("gb_per_second")) {
    if (!speed->is_number() || speed->get<double>() <= 0) fields.reject("gb_per_second", "a positive number");
    link.measured_gb_per_second = speed->get<double>();
  }
  return link;
}

void read_link_list(const Json& links, Machine& machine) {
  std::vector<std::vector<bool>> given(machine.size(), std::vector<bool>(machine.size()));
  for (std::size_t index = 0; index < links.size(); ++index) {
    const Fields fields(links[index], fmt::format("links[{}]", index),
                        {"from", "to", "kind", "lanes", "peer_access", "gb_per_second", "both_ways"});
    const auto set = [&, link = read_link(fields)](int from, int to) {
      if (given[from][to]) throw InputError(fmt::format("links[{}] repeats the link from {} to {}", index, from, to));
      given[from][to] = true;
      machine.link(from, to) = link;
    };
    const int a = fields.integer<int>("from", 0, machine.size() - 1);
    const int b = fields.integer<int>("to", 0, machine.size() - 1);
    if (a == b) fields.reject("to", "another device than \"from\"");
    set(a, b);
    if (fields.flag("both_ways", false)) set(b, a);
  }
}

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string device_fields(const MachineDevice& device) {
  return fmt::format(R"("name":{},"uuid":{},"pci_address":{},"partition":{},"partitions":{},"numa_node":{},)"
                     R"("pcie_switch":{},"memory_bytes":{})",
                     dump(device.name), dump(device.uuid), dump(device.pci_address), device.partition,
                     device.partitions, device.numa_node, device.pcie_switch, device.memory_bytes);
}

std::string link_fields(const Link& link) {
  return fmt::format(
      R"("kind":"{}","lanes":{},"peer_access":{}{})", to_string(link.kind), link.lanes, link.peer_access,
      link.measured_gb_per_second ? fmt::format(R"(,"gb_per_second":{})", *link.measured_gb_per_second) : "");
}

/// Copying or printing a value recurses, so deep nesting would overflow the stack.
void limit_depth(int depth) {
  if (depth > 100) throw InputError("the JSON is nested too deeply");
}

void limit_depth(const Json& value, int depth) {  // NOLINT(misc-no-recursion)
  limit_depth(depth);
  if (!value.is_structured()) return;
  for (const Json& part : value) limit_depth(part, depth + 1);
}

/// Rejects an object that repeats a key, where the parser would silently keep the last value. This is a separate pass
/// that keeps no values, because parsing with a callback takes time quadratic in the values that are kept.
void refuse_repeated_keys(std::string_view text) {
  std::vector<std::set<std::string>> open_objects;
  const auto watch = [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (event == object_start) open_objects.emplace_back();
    if (event == object_end) open_objects.pop_back();
    if (event == key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      throw InputError(fmt::format("an object has the key {:.40} twice", dump(parsed)));
    }
    return event == object_start || event == array_start || event == key;
  };
  std::ignore = Json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

}  // namespace

Json detail::parse_shallow_json(std::string_view text) {
  // Counting brackets rejects most deeply nested text before it takes memory. Brackets in strings and comments can
  // mislead the count, so the parsed value is checked too.
  int depth = 0;
  for (const char letter : text) {
    if (letter == '[' || letter == '{') limit_depth(++depth);
    if (letter == ']' || letter == '}') depth = std::max(depth - 1, 0);
  }
  try {
    Json value = Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    limit_depth(value, 0);
    refuse_repeated_keys(text);
    return value;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(fmt::format("not valid JSON: {:.200}", message.substr(message.find("] ") + 2)));
  }
}

Machine detail::parse_machine_json(std::string_view text) {
  const Json root = parse_shallow_json(text);
  // Before the keys are checked, since a later version may have others.
  if (root.contains("version") && root["version"] != format_version) {
    throw InputError(fmt::format("its \"version\" is {:.20}, and this release of yoke reads version {}",
                                 root["version"].dump(), format_version));
  }
  const Fields fields(root, "the topology",
                      {"version", "devices", "links", "default_link", "switched", "nvlink_pairs", "fingerprint"});
  const Json* devices = fields.find("devices");
  if (devices == nullptr || !devices->is_array()) fields.reject("devices", "a list, with an object for each device");

  Link unlisted;
  if (const Json* link = fields.find("default_link")) {
    unlisted = read_link(Fields(*link, "default_link", {"kind", "lanes", "peer_access", "gb_per_second"}));
  }
  Machine machine(static_cast<int>(devices->size()), unlisted);
  for (int index = 0; index < machine.size(); ++index) machine.device(index) = read_device((*devices)[index], index);
  if (const Json* links = fields.find("links")) {
    if (!links->is_array()) fields.reject("links", "a list");
    read_link_list(*links, machine);
  }
  machine.set_switched(fields.flag("switched", false));
  return machine;
}

std::string detail::valid_utf8(std::string_view text) { return Json::parse(dump(text)).get<std::string>(); }

std::string to_json(const Machine& machine) {
  std::optional<Link> unlisted;
  if (machine.size() > max_devices_with_all_links) unlisted = machine.link(0, machine.size() - 1);

  // One device or link per line, so that people can edit the file.
  std::vector<std::string> devices;
  std::vector<std::string> links;
  for (int from = 0; from < machine.size(); ++from) {
    devices.push_back(fmt::format("\n    {{{}}}", device_fields(machine.device(from))));
    for (int to = 0; to < machine.size(); ++to) {
      if (from == to || machine.link(from, to) == unlisted) continue;
      links.push_back(fmt::format("\n    {{\"from\":{},\"to\":{},{}}}", from, to, link_fields(machine.link(from, to))));
    }
  }
  return fmt::format(R"({{
  "version": {},
  "fingerprint": "{}",
  "switched": {},
  "nvlink_pairs": {},
  "devices": [{}
  ],{}
  "links": [{}
  ]
}}
)",
                     format_version, machine.fingerprint(), machine.switched(), machine.count_pairs(LinkKind::nvlink),
                     fmt::join(devices, ","),
                     unlisted ? fmt::format("\n  \"default_link\": {{{}}},", link_fields(*unlisted)) : "",
                     fmt::join(links, ","));
}

}  // namespace yoke
