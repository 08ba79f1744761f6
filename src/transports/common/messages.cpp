#include <algorithm>
#include <map>
#include <set>

#include <yoke/comm/team.hpp>
#include <yoke/core/size.hpp>

#include "transports/common/messages.hpp"

namespace yoke::detail {
namespace {

/// Copy kernels move this many bytes at a time where the addresses allow it.
constexpr std::size_t box_alignment = 16;
/// Below this, packing a box beside others costs less than a message of its own.
constexpr std::size_t least_in_place_bytes = 16384;

bool is_contiguous(const Pitch& pitch, const Extent& extent) {
  const Pitch packed = Pitch::packed(extent);
  return (extent.rows == 1 || pitch.row == packed.row) && (extent.planes == 1 || pitch.plane == packed.plane);
}

bool is_contiguous(const Message& message) {
  return is_contiguous(message.from.pitch, message.extent) && is_contiguous(message.to.pitch, message.extent);
}

Message parcel(Place from, Place to, std::size_t bytes) {
  const Extent extent{bytes};
  from.pitch = to.pitch = Pitch::packed(extent);
  return {from, to, extent};
}

/// Assigns offsets in scratch memory before it is allocated. The places' `memory` is null until `allocate_for` sets it.
class ScratchLayout {
 public:
  ScratchLayout(int devices, std::size_t header_bytes) : bytes_(devices, round_up(header_bytes, box_alignment)) {}

  Place add(int device, const Extent& extent) {
    const Place place{.device = device, .offset = bytes_[device], .pitch = Pitch::packed(extent)};
    bytes_[device] += round_up(extent.bytes(), box_alignment);
    return place;
  }

  std::unique_ptr<TeamMemory> allocate_for(std::initializer_list<std::vector<Message>*> lists,
                                           const Allocate& allocate) const {
    auto scratch = allocate(bytes_);
    for (std::vector<Message>* list : lists) {
      for (Message& message : *list) {
        if (message.from.memory == nullptr) message.from.memory = scratch.get();
        if (message.to.memory == nullptr) message.to.memory = scratch.get();
      }
    }
    return scratch;
  }

 private:
  std::vector<std::size_t> bytes_;
};

}  // namespace

Relay::Relay(std::span<const Message> messages, int devices, const Allocate& allocate) {
  ScratchLayout layout(devices, 0);
  for (const Message& message : messages) {
    const Place stop = layout.add(message.from.device, message.extent);
    first_legs.push_back({message.from, stop, message.extent});
    second_legs.push_back({stop, message.to, message.extent});
  }
  scratch = layout.allocate_for({&first_legs, &second_legs}, allocate);
}

Packing::Packing(std::span<const Message> messages, int devices, const Allocate& allocate, Options options) {
  std::map<DevicePair, std::vector<Message>> by_pair;
  for (const Message& message : messages) {
    if (message.extent.bytes() > 0) by_pair[{message.from.device, message.to.device}].push_back(message);
  }
  ScratchLayout layout(devices, options.header_bytes);
  for (const auto& [pair, group] : by_pair) {
    const Place outbox = layout.add(pair.from, {});
    const std::size_t first_pack = packs.size();
    for (const Message& message : group) {
      const std::size_t bytes = message.extent.bytes();
      if (options.in_place && is_contiguous(message) && (bytes >= least_in_place_bytes || group.size() <= 2)) {
        parcels.push_back(parcel(message.from, message.to, bytes));
      } else {
        packs.push_back({message.from, layout.add(pair.from, message.extent), message.extent});
        unpacks.push_back({{}, message.to, message.extent});
      }
    }
    const std::size_t packed_bytes = layout.add(pair.from, {}).offset - outbox.offset;
    if (packed_bytes == 0) continue;
    parcels.push_back(parcel(outbox, layout.add(pair.to, {}), packed_bytes));
    for (Message& unpack : std::span(unpacks).subspan(first_pack)) unpack.from = layout.add(pair.to, unpack.extent);
  }
  scratch = layout.allocate_for({&packs, &parcels, &unpacks}, allocate);
}

RankParcels::RankParcels(const Packing& packing, int rank) {
  for (const Message& pack : packing.packs) {
    if (pack.from.device == rank) packs.push_back(local_copy(pack, rank));
  }
  for (const auto& [from, to, extent] : packing.parcels) {
    if (from.device == rank) outgoing.push_back({to.device, {address(from, rank), extent.bytes()}});
    if (to.device == rank) incoming.push_back({from.device, {address(to, rank), extent.bytes()}});
  }
  for (const Message& unpack : packing.unpacks) {
    if (unpack.to.device == rank) unpacks.push_back(local_copy(unpack, rank));
  }
}

BoxCopy local_copy(const Message& message, int first_local) {
  return {address(message.to, first_local), message.to.pitch, address(message.from, first_local), message.from.pitch,
          message.extent};
}

std::vector<int> partners(std::span<const Message> messages, int device) {
  std::set<int> others;
  for (const Message& message : messages) {
    if (message.from.device == device) others.insert(message.to.device);
    if (message.to.device == device) others.insert(message.from.device);
  }
  others.erase(device);
  return {others.begin(), others.end()};
}

}  // namespace yoke::detail
