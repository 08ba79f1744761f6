#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "backends/sycl/choice.hpp"

namespace yoke::sycl_backend {
namespace {

/// The number of devices with the same name that come before this one on its platform.
std::ptrdiff_t ordinal_of(std::span<const PlatformDevice> all, std::size_t position) {
  return std::ranges::count_if(all.first(position), [&](const PlatformDevice& other) {
    return other.platform == all[position].platform && other.name == all[position].name;
  });
}

bool are_one_device(std::span<const PlatformDevice> all, std::size_t first, std::size_t second) {
  const PlatformDevice& a = all[first];
  const PlatformDevice& b = all[second];
  if (a.platform == b.platform) return false;
  if (a.kind == PlatformDevice::Kind::cpu && b.kind == PlatformDevice::Kind::cpu) return true;
  if (!a.uuid.empty() && a.uuid == b.uuid) return true;
  // Platforms may invent different UUIDs for one device, so compare PCI addresses before trusting unequal UUIDs.
  if (!a.pci_address.empty() && !b.pci_address.empty()) return a.pci_address == b.pci_address;
  if (!a.uuid.empty() && !b.uuid.empty()) return false;
  return a.vendor == b.vendor && a.name == b.name && ordinal_of(all, first) == ordinal_of(all, second);
}

}  // namespace

Choice choose(std::span<const PlatformDevice> candidates) {
  std::vector<std::size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  // Prefer a vendor's own interface, which has peer access, to OpenCL, which has none.
  std::ranges::stable_sort(order, {}, [&](std::size_t position) { return candidates[position].is_opencl; });

  const auto family_of = [&](std::size_t position) {
    return std::pair{candidates[position].kind, candidates[position].vendor};
  };
  std::map<std::pair<PlatformDevice::Kind, std::uint32_t>, std::int64_t> memory_of_family;
  Choice choice;
  for (const std::size_t position : order) {
    const auto is_it = [&](std::size_t listed) { return are_one_device(candidates, listed, position); };
    if (std::ranges::any_of(choice.listed, is_it)) continue;
    choice.listed.push_back(position);
    memory_of_family[family_of(position)] += static_cast<std::int64_t>(candidates[position].memory_bytes);
  }
  if (choice.listed.empty()) return choice;

  std::ranges::stable_sort(choice.listed, {}, [&](std::size_t position) {
    return std::tuple{candidates[position].kind, -memory_of_family[family_of(position)], candidates[position].vendor};
  });
  choice.defaults = std::ranges::count(choice.listed, family_of(choice.listed.front()), family_of);
  return choice;
}

}  // namespace yoke::sycl_backend
