#include <algorithm>

#include <fmt/core.h>

#include "comm/links.hpp"

namespace yoke::detail {

std::string Links::fault(int actor, int owner, Access access) {
  probe(actor, owner, access);
  return known_fault(actor, owner, access);
}

std::string Links::corruption(int actor, int owner, Access access) {
  probe(actor, owner, access);
  const auto found = probed_.find({actor, owner, access});
  return found == probed_.end() ? "" : found->second;
}

void Links::record_refusal(int actor, int owner, const std::string& cause) {
  refusals_[{actor, owner}] =
      fmt::format("the driver refused {} access to {} ({})", devices_[actor].label(), devices_[owner].label(), cause);
}

bool Links::all_usable(Access access) const {
  for (int actor = 0; actor < std::ssize(devices_); ++actor) {
    for (int owner = 0; owner < std::ssize(devices_); ++owner) {
      if (!known_fault(actor, owner, access).empty()) return false;
    }
  }
  return true;
}

std::string Links::disconnection(Access access) const {
  const auto either_fault = [&](int a, int b) {
    const std::string there = known_fault(a, b, access);
    return there.empty() ? known_fault(b, a, access) : there;
  };
  std::vector<bool> reached(devices_.size());
  reached[0] = true;
  for (std::vector<int> frontier{0}; !frontier.empty();) {
    const int from = frontier.back();
    frontier.pop_back();
    for (int to = 0; to < std::ssize(devices_); ++to) {
      if (reached[to] || !either_fault(from, to).empty()) continue;
      reached[to] = true;
      frontier.push_back(to);
    }
  }
  const auto cut_off = std::find(reached.begin(), reached.end(), false);
  return cut_off == reached.end() ? "" : either_fault(0, static_cast<int>(cut_off - reached.begin()));
}

std::string Links::known_fault(int actor, int owner, Access access) const {
  if (actor == owner) return "";
  if (!devices_[actor].has_peer_access_to(devices_[owner])) {
    return fmt::format("{} has no peer access to {}", devices_[actor].label(), devices_[owner].label());
  }
  if (const auto refusal = refusals_.find({actor, owner}); refusal != refusals_.end()) return refusal->second;
  const auto found = probed_.find({actor, owner, access});
  return found == probed_.end() ? "" : found->second;
}

void Links::probe(int actor, int owner, Access access) {
  // Partitions of one device have no link between them.
  if (devices_[actor].info().uuid == devices_[owner].info().uuid) return;
  if (probed_.contains({actor, owner, access}) || !known_fault(actor, owner, access).empty()) return;
  probed_[{actor, owner, access}] = "";
}

}  // namespace yoke::detail
