#pragma once

// Where a multisplit's functor becomes kernels.

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <yoke/collective/detail/split_state.hpp>

#ifdef YOKE_GPU_COMPILER
#include <yoke/collective/detail/split.cuh>
#elif defined(SYCL_LANGUAGE_VERSION)
#include <yoke/collective/detail/sycl_split.hpp>
#endif

namespace yoke::detail::inline YOKE_COMPILER_NAMESPACE {

/// The keys come first.
template <class Arrays>
std::vector<MemoryAccess> accesses_of(const Arrays& arrays) {
  const auto access = [&](const auto* data, bool writes) {
    return MemoryAccess{.data = data, .extent = {arrays.count * sizeof(*data)}, .writes = writes};
  };
  std::vector accesses{access(arrays.keys, false), access(arrays.keys_out, true)};
  if constexpr (std::is_pointer_v<decltype(arrays.values)>) accesses.push_back(access(arrays.values, false));
  if constexpr (Arrays::has_values) accesses.push_back(access(arrays.values_out, true));
  return accesses;
}

template <class Arrays, class WayOf>
void count_range(const Arrays arrays, const SplitLayout layout, const WayOf way_of, unsigned range) {
  // Neighbours use different counters, so that a run of one way is not one chain of dependent additions.
  constexpr std::size_t copies = 4;
  std::array<std::array<std::size_t, copies>, max_split_ways> counts{};
  bool stray = false;
  for (std::size_t i = layout.begin(range), end = layout.end(range, arrays.count); i < end; ++i) {
    const auto way = way_of(arrays.keys[i]);
    stray |= !layout.exists(way);
    ++counts[layout.clamp(way)][i % copies];
  }
  for (unsigned way = 0; way < layout.ways; ++way) {
    layout.tally(way, range) = counts[way][0] + counts[way][1] + counts[way][2] + counts[way][3];
  }
  if (stray) layout.tally(layout.ways - 1, range) |= SplitLayout::stray_bit;
}

template <class Arrays, class WayOf>
void move_range(const Arrays arrays, const SplitLayout layout, const WayOf way_of, unsigned range) {
  std::array<std::size_t, max_split_ways> next{};
  std::size_t way_start = 0;
  for (unsigned way = 0; way < layout.ways; ++way) {
    next[way] = way_start + layout.tally(way, range);
    way_start += layout.totals[way];
  }
  for (std::size_t i = layout.begin(range), end = layout.end(range, arrays.count); i < end; ++i) {
    const typename Arrays::Key key = arrays.keys[i];
    const std::size_t place = next[layout.clamp(way_of(key))]++;
    arrays.keys_out[place] = key;
    if constexpr (Arrays::has_values) arrays.values_out[place] = static_cast<Arrays::Value>(arrays.values[i]);
  }
}

template <class Arrays, class WayOf>
void split(const Stream& stream, const Arrays& arrays, int ways, const WayOf& way_of, SplitState& state) {
  static_assert(std::is_trivially_copyable_v<WayOf>, "yoke: a functor must be trivially copyable; give it pointers");
  static_assert(std::is_integral_v<decltype(way_of(*arrays.keys))>, "yoke: a multisplit's functor returns an integer");
  static_assert(sizeof(typename Arrays::Key) + sizeof(typename Arrays::Value) <= 128,
                "yoke: a key and its value have at most 128 bytes together; split their positions instead");
  std::vector<MemoryAccess> accesses = accesses_of(arrays);
#ifdef YOKE_GPU_COMPILER
  if (runs_device_form(stream.device())) {
    return split_on_gpu(stream, arrays, ways, way_of, state, accesses);
  }
#elif defined(SYCL_LANGUAGE_VERSION)
  if (runs_device_form(stream.device())) return split_on_sycl(stream, arrays, ways, way_of, state, accesses);
#endif
  constexpr std::size_t least_range = 4096;  // smaller ones cost more to hand out than to do
  const SplitLayout layout = state.begin(stream, arrays.count, ways, least_range, accesses);
  const auto count = [=](std::int64_t range) { count_range(arrays, layout, way_of, static_cast<unsigned>(range)); };
  const auto move = [=](std::int64_t range) { move_range(arrays, layout, way_of, static_cast<unsigned>(range)); };
  launch(stream, {"multisplit: count", layout.ranges, count, {accesses.front(), state.tallies()}});
  state.sum_on_host(stream, layout);
  state.mark_counted(stream);
  accesses.push_back(state.tallies());
  launch(stream, {"multisplit: move", layout.ranges, move, accesses});
  state.mark_done(stream);
}

}  // namespace yoke::detail::inline YOKE_COMPILER_NAMESPACE
