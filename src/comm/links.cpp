#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "comm/links.hpp"

namespace yoke::detail {
namespace {

/// The size of a test transfer. The probe keeps its buffers, so it uses smaller ones when memory is short.
std::size_t probe_bytes(const std::vector<Device>& devices) {
  constexpr std::size_t least_bytes = 4096;
  std::size_t bytes = LinkProbe::quick_bytes;
  for (const Device& device : devices) bytes = std::min(bytes, std::bit_floor(device.free_bytes() / 32));
  return std::max(bytes, least_bytes);
}

}  // namespace

std::string Links::fault(DevicePair pair, Mechanism mechanism) {
  const Device& from = devices_[pair.from];
  const Device& to = devices_[pair.to];
  const bool is_a_link = from.info().uuid != to.info().uuid;  // partitions of one device have none between them
  if (is_a_link && !verdicts_.contains({pair, mechanism}) && known_fault(pair, mechanism).empty()) {
    if (!probe_) probe_.emplace(probe_bytes(devices_));
    verdicts_.insert({{pair, mechanism}, probe_->check(from, to, mechanism)});
  }
  return known_fault(pair, mechanism);
}

std::string Links::corruption(DevicePair pair, Mechanism mechanism) {
  const std::string found = fault(pair, mechanism);
  const auto verdict = verdicts_.find({pair, mechanism});
  return verdict != verdicts_.end() && verdict->second.state == LinkState::corrupt ? found : "";
}

std::string Links::connect(DevicePair pair, Mechanism mechanism, const MemoryPool& pool) {
  std::string found = fault(pair, mechanism);
  if (!found.empty() || pool.is_accessible_from(devices_[pair.from])) return found;
  try {
    pool.enable_access(devices_[pair.from]);
  } catch (const Error& refusal) {
    verdicts_[{pair, mechanism}] = {LinkState::staged, refusal.what()};
  }
  return known_fault(pair, mechanism);
}

bool Links::all_usable(Mechanism mechanism) const {
  for (int from = 0; from < std::ssize(devices_); ++from) {
    for (int to = 0; to < std::ssize(devices_); ++to) {
      if (!known_fault({from, to}, mechanism).empty()) return false;
    }
  }
  return true;
}

std::string Links::disconnection(Mechanism mechanism) const {
  const auto either_fault = [&](int a, int b) {
    const std::string there = known_fault({a, b}, mechanism);
    return there.empty() ? known_fault({b, a}, mechanism) : there;
  };
  std::vector<char> reached(devices_.size());
  reached[0] = 1;
  for (std::vector<int> frontier{0}; !frontier.empty();) {
    const int from = frontier.back();
    frontier.pop_back();
    for (int to = 0; to < std::ssize(devices_); ++to) {
      if (reached[to] || !either_fault(from, to).empty()) continue;
      reached[to] = 1;
      frontier.push_back(to);
    }
  }
  const auto cut_off = std::ranges::find(reached, 0);
  return cut_off == reached.end() ? "" : either_fault(0, static_cast<int>(cut_off - reached.begin()));
}

std::string Links::known_fault(DevicePair pair, Mechanism mechanism) const {
  if (pair.from == pair.to) return "";
  const Device& from = devices_[pair.from];
  const Device& to = devices_[pair.to];
  const auto& [actor, owner] = mechanism == Mechanism::load ? std::tie(to, from) : std::tie(from, to);
  if (!actor.has_peer_access_to(owner)) return fmt::format("{} has no peer access to {}", actor.label(), owner.label());
  const auto found = verdicts_.find({pair, mechanism});
  if (found == verdicts_.end() || found->second.state == LinkState::direct) return "";
  return fmt::format("a {} from {} to {} is {} ({})", to_string(mechanism), from.label(), to.label(),
                     found->second.state == LinkState::corrupt ? "corrupt" : "refused", found->second.detail);
}

}  // namespace yoke::detail
