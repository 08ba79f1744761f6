#include <algorithm>

#include <yoke/core/size.hpp>

#include "collective/mover.hpp"

namespace yoke::detail {

Slice::Slice(std::size_t whole, int parts, int index) {
  const std::size_t each = round_up(ceil_div<std::size_t>(whole, parts), cut_bytes);
  offset = std::min(whole, each * index);
  bytes = std::min(each, whole - offset);
}

void share_slices(Mover& mover, int devices, std::size_t offset, std::size_t bytes, Endpoints<std::byte> endpoints,
                  std::size_t cap, int complete) {
  Traffic traffic;
  for (int from = 0; from < devices; ++from) {
    const Slice slice(bytes, devices, from);
    const std::size_t start = offset + slice.offset;
    for (int to = 0; to < devices && slice.bytes > 0; ++to) {
      if (to != from && to != complete) traffic.shipments.push_back({from, to, start, start, slice.bytes});
    }
  }
  for (Endpoint<std::byte>& endpoint : endpoints) endpoint.send = endpoint.receive;
  mover.move(traffic, endpoints, cap);
}

}  // namespace yoke::detail
