#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/registry.hpp"

namespace yoke::detail {
namespace {

struct Range {
  std::uintptr_t end;
  Location location;
  const Registration* registration;
};

using Ranges = std::map<std::uintptr_t, Range>;  // disjoint, by their start

struct Registry {
  std::mutex mutex;
  Ranges ranges;
  std::vector<std::weak_ptr<Backend>> watched;
  alignas(64) std::atomic<std::uint64_t> removals = 0;  // a change invalidates every thread's cache
};

Registry& registry() {
  static auto* const instance = new Registry;  // never destroyed, because users' buffers may be static
  return *instance;
}

std::uintptr_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

Ranges::iterator find_overlap(Ranges& ranges, std::uintptr_t begin, std::uintptr_t end) {
  const auto after = ranges.lower_bound(end);
  return after != ranges.begin() && std::prev(after)->second.end > begin ? std::prev(after) : ranges.end();
}

std::vector<std::shared_ptr<Backend>> watched_backends() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<std::shared_ptr<Backend>> alive;
  for (const auto& watched : registry().watched) {
    if (auto backend = watched.lock()) alive.push_back(std::move(backend));
  }
  return alive;
}

Location location_of(const ForeignMemory& memory) {
  return {.kind = memory.kind, .owner = memory.owner, .foreign = true};
}

}  // namespace

Registration::Registration(const void* data, std::size_t bytes, const Location& location) : data_(data) {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  const std::uintptr_t begin = address(data);
  for (Ranges::iterator old; (old = find_overlap(all.ranges, begin, begin + bytes)) != all.ranges.end();) {
    if (location.foreign) return;
    all.ranges.erase(old);  // stale: wrapped memory that its owner has since freed
    ++all.removals;
  }
  all.ranges.emplace(begin, Range{begin + bytes, location, this});
}

Registration::~Registration() {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  const auto range = all.ranges.find(address(data_));
  if (range == all.ranges.end() || range->second.registration != this) return;
  all.ranges.erase(range);
  ++all.removals;
}

void watch_pointers(const std::shared_ptr<Backend>& backend) {
  const std::scoped_lock lock(registry().mutex);
  std::erase_if(registry().watched, [](const auto& watched) { return watched.expired(); });
  registry().watched.push_back(backend);
}

std::optional<Location> find_listed(const void* pointer) {
  thread_local Ranges cache;
  thread_local std::uint64_t removals_seen = 0;
  Registry& all = registry();
  if (const std::uint64_t removals = all.removals; removals != removals_seen) {
    cache.clear();
    removals_seen = removals;
  }
  const std::uintptr_t byte = address(pointer);
  if (const auto range = find_overlap(cache, byte, byte + 1); range != cache.end()) return range->second.location;

  const std::scoped_lock lock(all.mutex);
  const auto range = find_overlap(all.ranges, byte, byte + 1);
  if (range == all.ranges.end()) return std::nullopt;
  cache.insert(*range);
  return range->second.location;
}

Location locate(const void* pointer, DeviceImpl* device) {
  if (const auto listed = find_listed(pointer)) return *listed;
  if (device != nullptr) {
    if (const auto memory = device->identify(pointer)) return location_of(*memory);
  }
  for (const auto& backend : watched_backends()) {
    if (device != nullptr && backend.get() == &device->whole().backend()) continue;
    if (const auto memory = backend->identify(pointer)) return location_of(*memory);
  }
  return {};
}

bool reaches(const Device& device, const void* pointer, const Location& location) {
  DeviceImpl& self = device.impl();
  if (location.owner == nullptr || self.shares_memory_with(*location.owner)) return true;
  if (location.kind != MemoryKind::device) {
    return self.shares_driver_with(*location.owner) || self.info().runs_host_code;
  }
  if (location.pool != nullptr) return location.pool->is_enabled(device);
  if (!location.foreign) return false;
  const auto memory = self.identify(pointer);
  return memory && memory->reachable;
}

}  // namespace yoke::detail
