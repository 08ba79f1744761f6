#include <algorithm>
#include <utility>

#include <yoke/core/size.hpp>

#include "table/list_kernels.hpp"
#include "table/value_lists.hpp"

namespace yoke::detail::table {

void ValueLists::insert(Shard& shard, const Items& items, Insertion* outcomes, Shard::Report& report) {
  if (items.count == 0) return;
  forget_groups();
  if (!make_room(pairs_.count + items.count)) return report_not_stored(items, outcomes, report);
  shard.insert({items.keys, Column::ones(), items.count}, Op::sum, outcomes, report);
  if (report.not_stored.empty() && items.values.bytes == pairs_.values.bytes) return append(items);
  const Items rest = pairs_.part(pairs_.count, items.count);
  keep_present(stream_, shard.storage(), items, {rest.keys, rest.values, counters_.at(0)});
  pairs_.count += counters_.take()[0];
}

std::size_t ValueLists::erase(Shard& shard, const Items& items) {
  if (items.count == 0 || pairs_.count == 0) return 0;
  // The log closes up a piece at a time, so that a full device can still erase.
  const std::size_t length = std::clamp<std::size_t>(stream_.device().free_bytes() / 64, 1, pairs_.count);
  const Buffer keys(stream_.device(), length * pairs_.keys.bytes);
  const Buffer values(stream_.device(), length * pairs_.values.bytes);
  const Pile kept{pairs_.keys.over(keys.data()), pairs_.values.over(values.data()), counters_.at(0)};
  if (shard.erase(items) == 0) return 0;
  const std::size_t before = std::exchange(pairs_.count, 0);
  for (std::size_t first = 0; first < before; first += length) {
    keep_present(stream_, shard.storage(), pairs_.part(first, std::min(length, before - first)), kept);
    append({kept.keys, kept.values, counters_.take()[0]});
  }
  return before - pairs_.count;
}

void ValueLists::pick(const Shard& shard, const Items& wanted, const Column& out) {
  if (wanted.count == 0) return;
  const std::size_t slots = shard.storage().slots();
  const bool grouped = groups_.size_bytes() > 0;
  if (!grouped) groups_ = Buffer(stream_.device(), slots * sizeof(std::uint64_t) + pairs_.count * pairs_.values.bytes);
  const Groups groups{groups_.data<std::uint64_t>(), pairs_.values.over(groups_.data<std::uint64_t>() + slots)};
  if (!grouped) group_values(stream_, shard.storage(), pairs_, groups, counters_.at(0));
  pick_values(stream_, shard.storage(), groups, wanted, out);
  static_cast<void>(counters_.take());
}

void ValueLists::clear() {
  forget_groups();
  pairs_.count = 0;
}

bool ValueLists::make_room(std::size_t count) {
  if (count <= room_) return true;
  for (const std::size_t wanted : {std::max(count, 2 * room_), count}) {
    const std::size_t room = round_up<std::size_t>(wanted, 2);  // which aligns the values
    Buffer log = try_allocate(stream_.device(), room * (pairs_.keys.bytes + pairs_.values.bytes));
    if (log.size_bytes() == 0) continue;
    const Column keys = pairs_.keys.over(log.data());
    append(std::exchange(pairs_, {keys, pairs_.values.over(keys.at(room))}));
    log_ = std::move(log);
    room_ = room;
    return true;
  }
  return false;
}

void ValueLists::append(const Items& items) {
  copy_items(stream_, pairs_.part(pairs_.count, items.count), items);
  stream_.sync();
  pairs_.count += items.count;
}

void ValueLists::report_not_stored(const Items& items, Insertion* outcomes, Shard::Report& report) const {
  std::vector<std::uint64_t> memory(items.count);
  const Column keys = items.keys.over(memory.data());
  copy_items(stream_, {.keys = keys}, items);
  if (outcomes != nullptr) fill_bytes(outcomes, static_cast<std::byte>(Insertion::not_stored), items.count, stream_);
  stream_.sync();
  for (std::size_t i = 0; i < items.count; ++i) report.not_stored.push_back(keys.get(i));
}

}  // namespace yoke::detail::table
