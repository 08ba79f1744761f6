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

/// The way that some consecutive chunks of one message take.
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
/// Also unless the plan is for this many devices, and relays only over links that the machine has. Any pair can copy
/// directly, through the host if need be. But a relay over PCIe, between devices that NVLink joins by other ways, marks
/// a plan for another wiring or numbering.
void validate(const CollectivePlan& plan, const Machine& machine);

/// Reads and validates a plan in the JSON format of the gossip library. Throws InputError, naming the file and the key
/// or route, also for more than 64 MiB.
CollectivePlan read_plan(const std::string& path);
/// The same for text in memory, which messages call `source`.
CollectivePlan parse_plan(std::string_view text, std::string_view source = "plan");
std::string to_json(const CollectivePlan& plan);

}  // namespace yoke
