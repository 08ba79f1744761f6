#include "backends/sim/link_model.hpp"

namespace yoke::sim {

Link LinkModel::link_of(const Transfer& transfer) const {
  if (transfer.from == transfer.to) return {.kind = LinkKind::local};
  if (transfer.from == host || transfer.to == host) return Link::pcie(true);
  return machine_.link(transfer.from, transfer.to);
}

std::vector<LinkModel::Resource> LinkModel::resources_of(const Transfer& transfer) const {
  const LinkKind kind = link_of(transfer).kind;
  const bool pcie = is_pcie(kind);
  if (!pcie && !(is_fabric(kind) && machine_.switched())) return {{Part::wire, transfer.from, transfer.to}};

  const auto switch_of = [this](int end) { return end == host ? -1 : machine_.device(end).pcie_switch; };
  const bool leaves_switch = pcie && switch_of(transfer.from) != switch_of(transfer.to);
  std::vector<Resource> resources;
  for (const auto& [end, direction] : {std::pair{transfer.from, 0}, std::pair{transfer.to, 1}}) {
    if (end != host) resources.emplace_back(pcie ? Part::pcie_port : Part::fabric_port, end, direction);
    if (leaves_switch && switch_of(end) >= 0) resources.emplace_back(Part::pcie_uplink, switch_of(end), direction);
  }
  const int start = transfer.from == host ? transfer.pinned_by : transfer.from;
  const int end = transfer.to == host ? transfer.pinned_by : transfer.to;
  if (pcie && start != host && end != host && sockets_[start] != sockets_[end]) {
    resources.emplace_back(Part::socket_link, sockets_[start], sockets_[end]);
  }
  return resources;
}

Seconds LinkModel::book(const Transfer& transfer, Seconds earliest, Seconds now) {
  bytes_sent_[{transfer.from, transfer.to}] += transfer.bytes;
  const Seconds duration(static_cast<double>(transfer.bytes) / (link_of(transfer).gb_per_second() * 1e9));
  std::vector<Bookings*> needed;
  for (const Resource& resource : resources_of(transfer)) {
    Bookings& bookings = bookings_[resource];
    bookings.erase(bookings.begin(), bookings.upper_bound(now));
    needed.push_back(&bookings);
  }

  Seconds start = earliest;
  for (bool moved = true; moved;) {
    moved = false;
    for (const Bookings* bookings : needed) {
      const auto next = bookings->upper_bound(start);
      if (next == bookings->end() || next->second >= start + duration) continue;
      start = next->first;
      moved = true;
    }
  }
  for (Bookings* bookings : needed) bookings->emplace(start + duration, start);
  return start + duration;
}

std::size_t LinkModel::bytes_sent(int from, int to) const {
  const auto sent = bytes_sent_.find({from, to});
  return sent == bytes_sent_.end() ? 0 : sent->second;
}

}  // namespace yoke::sim
