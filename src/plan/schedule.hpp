#pragma once

// Turns a plan and the real message sizes into copies, in the order in which to issue them.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "plan/network.hpp"
#include "plan/strands.hpp"

namespace yoke::detail {

/// Messages are cut only at multiples of this.
inline constexpr std::size_t cut_bytes = 256;

/// One message: where it lies in its sender's `send` array, and where it belongs in its receiver's `receive` array.
struct Shipment {
  int from = 0;
  int to = 0;
  std::size_t send_offset = 0;
  std::size_t receive_offset = 0;
  std::size_t bytes = 0;
};

/// The part of each shipment that goes in one of several rounds.
std::vector<Shipment> round_of(std::span<const Shipment> shipments, std::size_t round, std::size_t rounds);

/// The fewest rounds, or nearly, in each of which `need` is at most `cap`. Throws InputError if there are none.
std::size_t rounds_within(std::size_t cap, std::span<const Shipment> shipments,
                          const std::function<std::size_t(std::span<const Shipment>)>& need);

struct Spot {
  enum class Area : std::uint8_t { send, receive, scratch };

  int device = 0;
  Area area = Area::send;
  std::size_t offset = 0;
};

/// A copy, which is issued by the device that it reads from.
struct ScheduledCopy {
  Spot from;
  Spot to;
  std::size_t bytes = 0;
  int after = -1;  ///< the earlier copy that brings its data, if any
};

struct Schedule {
  std::vector<ScheduledCopy> copies;
  std::vector<std::size_t> scratch_bytes;  ///< for each device
};

/// A plan, ready to be laid out.
struct Routing {
  int chunks = 1;
  std::vector<Strand> strands;
};

/// One copy for each leg, in no useful order. Where `writable[from * devices + to]` is 0, the first device cannot write
/// the `receive` array of the second, so data lands in scratch and the second copies it on.
Schedule lay_out(const Routing& routing, int devices, std::span<const Shipment> shipments,
                 std::span<const char> writable);

/// Cuts copies into pieces as far as that lets their hops overlap, and orders them to keep the busiest resources busy.
/// Assumes that each resource has two streams, which take its copies in turn.
void pipeline(Schedule& schedule, const Network& network);

}  // namespace yoke::detail
