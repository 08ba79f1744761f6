#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>

#include "plan/schedule.hpp"

namespace yoke::detail {
namespace {

std::size_t chunk_start(std::size_t bytes, std::size_t chunk, std::size_t chunks) {
  if (chunk == chunks) return bytes;
  const std::size_t cuts = bytes / cut_bytes;
  return ((cuts / chunks * chunk) + (cuts % chunks * chunk / chunks)) * cut_bytes;
}

}  // namespace

std::vector<Shipment> round_of(std::span<const Shipment> shipments, std::size_t round, std::size_t rounds) {
  std::vector<Shipment> parts;
  for (const auto& [from, to, send_offset, receive_offset, bytes] : shipments) {
    const std::size_t each = round_up(ceil_div(bytes, rounds), cut_bytes);
    const std::size_t done = round * each;
    if (done < bytes)
      parts.push_back({from, to, send_offset + done, receive_offset + done, std::min(each, bytes - done)});
  }
  return parts;
}

std::size_t rounds_within(std::size_t cap, std::span<const Shipment> shipments,
                          const std::function<std::size_t(std::span<const Shipment>)>& need) {
  std::size_t most = 1;
  for (const Shipment& shipment : shipments) most = std::max(most, ceil_div(shipment.bytes, cut_bytes));
  for (std::size_t rounds = 1;;) {
    std::size_t worst = 0;
    for (std::size_t round = 0; round < rounds && worst <= cap; ++round)
      worst = need(round_of(shipments, round, rounds));
    if (worst <= cap) return rounds;
    if (rounds == most) {
      throw InputError(
          fmt::format("this collective needs {} bytes of scratch at the least, and its cap leaves {}", worst, cap));
    }
    const double excess = static_cast<double>(worst) / static_cast<double>(std::max<std::size_t>(cap, 1));
    const double enough = std::min(static_cast<double>(rounds) * excess, static_cast<double>(most - 1));
    rounds = std::max(rounds, static_cast<std::size_t>(enough)) + 1;
  }
}

Schedule lay_out(const Routing& routing, int devices, std::span<const Shipment> shipments,
                 std::span<const char> writable) {
  std::vector<const Shipment*> by_pair(writable.size());
  for (const Shipment& shipment : shipments) by_pair[(shipment.from * devices) + shipment.to] = &shipment;
  Schedule schedule{.scratch_bytes = std::vector<std::size_t>(devices)};
  std::vector<ScheduledCopy>& copies = schedule.copies;
  std::vector<int> copy_of_leg;

  for (const auto& [first_chunk, chunks, legs] : routing.strands) {
    const int source = legs.front().from;
    const Shipment* message = by_pair[(source * devices) + legs.back().to];
    if (message == nullptr) continue;
    const std::size_t begin = chunk_start(message->bytes, first_chunk, routing.chunks);
    const std::size_t bytes = chunk_start(message->bytes, first_chunk + chunks, routing.chunks) - begin;
    if (bytes == 0) continue;

    copy_of_leg.clear();
    for (const Leg& leg : legs) {
      const int after = leg.after < 0 ? -1 : copy_of_leg[leg.after];
      const Spot start = after < 0 ? Spot{source, Spot::Area::send, message->send_offset + begin} : copies[after].to;
      const Spot goal{leg.to, Spot::Area::receive, message->receive_offset + begin};
      copy_of_leg.push_back(static_cast<int>(copies.size()));
      if (leg.delivers && writable[(leg.from * devices) + leg.to] != 0) {
        copies.push_back({start, goal, bytes, after});
        continue;
      }
      const Spot stop{leg.to, Spot::Area::scratch, schedule.scratch_bytes[leg.to]};
      schedule.scratch_bytes[leg.to] += round_up(bytes, cut_bytes);
      copies.push_back({start, stop, bytes, after});
      if (leg.delivers) copies.push_back({stop, goal, bytes, copy_of_leg.back()});
    }
  }
  return schedule;
}

}  // namespace yoke::detail
