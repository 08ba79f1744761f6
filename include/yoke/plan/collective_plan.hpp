#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/topology/machine.hpp>

namespace yoke {

enum class CollectiveKind : std::uint8_t { all_to_all, scatter, gather, broadcast };
inline constexpr std::array all_collective_kinds{CollectiveKind::all_to_all, CollectiveKind::scatter,
                                                 CollectiveKind::gather, CollectiveKind::broadcast};

/// The name in commands and files: "all2all", "scatter", "gather" or "broadcast".
std::string_view to_string(CollectiveKind kind);
/// Throws InputError, listing the names.
CollectiveKind parse_collective_kind(std::string_view name);

/// The path that some consecutive chunks of one message take.
struct PlanRoute {
  std::vector<int> stops;  ///< from the sender to the receiver; just one for a device's message to itself
  int first_chunk = 0;
  int chunks = 1;

  friend bool operator==(const PlanRoute&, const PlanRoute&) = default;
};

/// How the messages of a collective travel, whatever their sizes. In a broadcast, a chunk crosses a hop once, however
/// many routes share it.
struct CollectivePlan {
  static constexpr int max_devices = 128;

  CollectiveKind kind = CollectiveKind::all_to_all;
  int devices = 1;
  int root = 0;    ///< unused in an all-to-all
  int chunks = 1;  ///< the equal parts into which each message is cut
  std::vector<PlanRoute> routes;

  friend bool operator==(const CollectivePlan&, const CollectivePlan&) = default;
};

/// Every message in one copy, straight to its receiver.
CollectivePlan direct_plan(CollectiveKind kind, int devices, int root = 0);

/// Throws InputError unless each chunk of each message is delivered exactly once.
void validate(const CollectivePlan& plan);
/// Also throws unless the plan is for the machine's number of devices, and relays only over links that the machine has.
/// A direct copy is allowed between any pair, since it can go through the host. A relay over PCIe is rejected if NVLink
/// joins the two devices by another path, because it shows that the plan was made for another topology or numbering.
void validate(const CollectivePlan& plan, const Machine& machine);

/// Reads and validates a plan in the JSON format of the gossip library. Throws InputError, naming the file and the key
/// or route, also for more than 64 MiB.
CollectivePlan read_plan(const std::string& path);
/// The same for text in memory, which messages call `source`.
CollectivePlan parse_plan(std::string_view text, std::string_view source = "plan");
std::string to_json(const CollectivePlan& plan);

}  // namespace yoke
