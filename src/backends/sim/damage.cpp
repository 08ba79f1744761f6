#include <algorithm>
#include <vector>

#include "backends/sim/damage.hpp"

namespace yoke::sim {
namespace {

using Bytes = std::vector<std::byte>;

/// Calls `visit(byte, index)` for each byte after the first `after_bytes`. `index` counts from 0 at the first of them.
void for_each_damaged(const Damage& damage, const auto& visit) {
  const std::size_t sound = damage.fault.after_bytes;
  std::size_t position = 0;
  for (std::size_t row = 0; row < damage.region.rows(); ++row) {
    for (std::byte& byte : damage.region.row(row)) {
      if (position >= sound) visit(byte, position - sound);
      ++position;
    }
  }
}

Bytes save(const Damage& damage) {
  Bytes saved(damage.region.bytes() - damage.fault.after_bytes);
  for_each_damaged(damage, [&](std::byte byte, std::size_t index) { saved[index] = byte; });
  return saved;
}

void spoil(const Damage& damage) {
  const bool zero = damage.fault.effect == LinkFault::Effect::drop;
  for_each_damaged(damage,
                   [zero](std::byte& byte, std::size_t) { byte = zero ? std::byte{0} : byte ^ std::byte{0x5a}; });
}

}  // namespace

void run_damaged(std::span<const Damage> damages, const std::function<void()>& work) {
  const auto is_undone = [](const Damage& damage) {
    return damage.to_source || damage.fault.effect == LinkFault::Effect::drop;
  };
  std::vector<Bytes> saved;
  for (const Damage& damage : damages) saved.push_back(is_undone(damage) ? save(damage) : Bytes{});
  for (const Damage& damage : damages) {
    if (damage.to_source) spoil(damage);
  }
  work();
  for (std::size_t which = 0; which < damages.size(); ++which) {
    if (is_undone(damages[which])) {
      for_each_damaged(damages[which], [&](std::byte& byte, std::size_t index) { byte = saved[which][index]; });
    } else {
      spoil(damages[which]);
    }
  }
}

}  // namespace yoke::sim
