#pragma once

// Rewrites of a plan's messages, for transports that cannot move a strided box in one hop.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <yoke/comm/detail/transport.hpp>

namespace yoke::detail {

/// Like Transport::allocate.
using Allocate = std::function<std::unique_ptr<TeamMemory>(std::span<const std::size_t> bytes)>;

/// Splits each message into two: one into scratch memory on the sender, and one from there to the target.
struct Relay {
  Relay(std::span<const Message> messages, int devices, const Allocate& allocate);

  std::vector<Message> first_legs;
  std::vector<Message> second_legs;
  std::unique_ptr<TeamMemory> scratch;
};

/// Turns messages into contiguous parcels. All messages from one device to another are packed into one parcel. A
/// contiguous message travels in place instead if it is large, or if the pair has at most two messages. Every rank
/// computes the same parcels in the same order.
struct Packing {
  struct Options {
    bool in_place = true;          ///< false packs every message
    std::size_t header_bytes = 0;  ///< left free at the start of each device's scratch
  };

  Packing(std::span<const Message> messages, int devices, const Allocate& allocate, Options options);

  std::vector<Message> packs;    ///< copies within the sender, before the parcels move
  std::vector<Message> parcels;  ///< one row each, and never empty
  std::vector<Message> unpacks;  ///< copies within the receiver, after the parcels have arrived
  std::unique_ptr<TeamMemory> scratch;
};

/// One rank's share of a Packing, where each rank has one device. Parcels to itself are in both lists.
struct RankParcels {
  RankParcels(const Packing& packing, int rank);

  std::vector<BoxCopy> packs;
  std::vector<Parcel> outgoing;
  std::vector<Parcel> incoming;
  std::vector<BoxCopy> unpacks;
};

/// The place's address, in the process whose devices start at `first_local`.
inline std::byte* address(const Place& place, int first_local) {
  return place.memory->data(place.device - first_local) + place.offset;
}

/// The copy for a message between devices of this process.
BoxCopy local_copy(const Message& message, int first_local);

/// The other devices that `device` sends to or receives from, in order.
std::vector<int> partners(std::span<const Message> messages, int device);

}  // namespace yoke::detail
