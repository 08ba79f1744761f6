#pragma once

// The three passes of a multisplit on a GPU. A block counts a range, but moves only one tile of it: neighbouring tiles
// then run at the same time, and the cache joins the short runs that they write side by side.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <yoke/collective/detail/split_state.hpp>
#include <yoke/core/detail/warp.cuh>
#include <yoke/core/size.hpp>

namespace yoke::detail {

inline constexpr unsigned split_threads = max_split_ways;  // so that each way has a thread
inline constexpr unsigned split_warps = split_threads / warp_lanes;

template <class Arrays>
struct SplitTile {
  static constexpr std::size_t item_bytes =
      sizeof(typename Arrays::Key) + (Arrays::has_values ? sizeof(typename Arrays::Value) : 0);
  static constexpr unsigned items = std::min<std::size_t>(16, 128 / item_bytes);  ///< of each thread
  static constexpr unsigned resident_blocks = 3;
};

/// The sum of `mine` over the block's earlier threads, for the first `Threads`. All call it, with a barrier before the
/// next call.
template <unsigned Threads, class T>
__device__ __forceinline__ T sum_before_me(T mine) {
  const unsigned lane = threadIdx.x % warp_lanes;
  if (Threads <= warp_lanes && threadIdx.x >= warp_lanes) return 0;
  T sum = mine;
#pragma unroll
  for (unsigned step = 1; step < (Threads < warp_lanes ? Threads : warp_lanes); step *= 2) {
    const T earlier = shuffle_up(sum, step);
    if (lane >= step) sum += earlier;
  }
  if constexpr (Threads > warp_lanes) {
    __shared__ T warp_sums[split_warps];
    if (lane == warp_lanes - 1) warp_sums[threadIdx.x / warp_lanes] = sum;
    __syncthreads();
#pragma unroll
    for (unsigned warp = 0; warp < split_warps - 1; ++warp)
      sum += warp < threadIdx.x / warp_lanes ? warp_sums[warp] : 0;
  }
  return sum - mine;
}

template <unsigned Items, class Key, class WayOf>
__global__ void __launch_bounds__(split_threads)
    count_ways(const Key* __restrict__ keys, const std::size_t count, const SplitLayout layout, const WayOf way_of) {
  extern __shared__ unsigned lane_counts[];  // by way, then lane: no conflicts, however skewed the keys
  for (unsigned i = threadIdx.x; i < layout.ways * warp_lanes; i += split_threads) lane_counts[i] = 0;

  bool stray = false;
  const auto tally = [&](const Key& key) {
    const auto way = way_of(key);
    stray |= !layout.exists(way);
    atomicAdd(&lane_counts[layout.clamp(way) * warp_lanes + threadIdx.x % warp_lanes], 1U);
  };
  const unsigned range = gridDim.x - 1 - blockIdx.x;  // backwards, which leaves the next pass's first keys in the cache
  const std::size_t end = layout.end(range, count);
  constexpr unsigned tile_size = Items * split_threads;
  const unsigned way = threadIdx.x;
  unsigned so_far = 0;
  for (std::size_t first = layout.begin(range); first < end; first += tile_size) {
    if (first + tile_size <= end) {
      Key mine[Items];
#pragma unroll
      for (unsigned i = 0; i < Items; ++i) mine[i] = (keys + first + threadIdx.x)[i * split_threads];
      __syncthreads();  // the counts so far have been read
#pragma unroll
      for (unsigned i = 0; i < Items; ++i) tally(mine[i]);
    } else {
      __syncthreads();
      for (std::size_t i = first + threadIdx.x; i < end; i += split_threads) tally(keys[i]);
    }
    stray = __syncthreads_or(stray);
    if (way < layout.ways) {
      layout.tile_starts[(first / tile_size * layout.ways) + way] = so_far;
      so_far = 0;
#pragma unroll 8
      for (unsigned lane = 0; lane < warp_lanes; ++lane)
        so_far += lane_counts[way * warp_lanes + (lane + way) % warp_lanes];
    }
  }
  if (way < layout.ways)
    layout.tally(way, range) = so_far | (stray && way == layout.ways - 1 ? SplitLayout::stray_bit : 0);
}

/// A block for each way.
template <class Layout>
__global__ void __launch_bounds__(split_threads) sum_tallies(const Layout layout) {
  const unsigned way = blockIdx.x;
  const unsigned share = (layout.ranges + split_threads - 1) / split_threads;
  const unsigned begin = min(threadIdx.x * share, layout.ranges);
  const unsigned end = min(begin + share, layout.ranges);
  std::size_t mine = 0;
  bool stray = false;
#pragma unroll 8
  for (unsigned range = begin; range < end; ++range) {
    const std::size_t tally = layout.tally(way, range);
    stray |= tally >= Layout::stray_bit;
    mine += tally & ~Layout::stray_bit;
  }
  stray = __syncthreads_or(stray);
  std::size_t sum = sum_before_me<split_threads>(mine);
#pragma unroll 8
  for (unsigned range = begin; range < end; ++range) {
    const std::size_t tally = layout.tally(way, range) & ~Layout::stray_bit;
    layout.tally(way, range) = sum;
    sum += tally;
  }
  if (threadIdx.x == split_threads - 1) {
    layout.totals[way] = layout.report->counts[way] = sum;
    layout.report->strays[way] = stray;
  }
}

/// A tile, sorted by way, so that neighbouring threads write neighbouring places.
template <class Arrays, unsigned Size, unsigned Ways>
struct SortedTile {
  std::size_t shift[Ways];  ///< from a place in the tile to the place in the output
  Arrays::Key keys[Size];
  Arrays::Value values[Arrays::has_values ? Size : 1];
  std::uint16_t warp_places[split_warps][Ways];  ///< first the warp's count for the way, then where those keys start
  std::uint8_t ways[Size];
};

/// Moves `size` items from `first` on.
template <unsigned Items, unsigned Bits, bool Full, class Arrays, class WayOf, class Sorted>
__device__ __forceinline__ void move_tile(const Arrays& arrays, const SplitLayout& layout, const WayOf& way_of,
                                          Sorted& sorted, unsigned range, std::size_t first, unsigned size) {
  constexpr unsigned ways = 1U << Bits;
  const unsigned lane = threadIdx.x % warp_lanes;
  const unsigned warp = threadIdx.x / warp_lanes;
  const unsigned start = warp * warp_lanes * Items + lane;
  // Past the end, the last item is read again. It counts for the highest way, and so sorts behind all the real ones.
  const auto index = [&](unsigned i) {
    return Full ? first + start + i * warp_lanes : first + min(start + i * warp_lanes, size - 1);
  };
  using Value = Arrays::Value;
  typename Arrays::Key keys[Items];
  [[maybe_unused]] Value values[Items];
#pragma unroll
  for (unsigned i = 0; i < Items; ++i) keys[i] = arrays.keys[index(i)];
  if constexpr (Arrays::has_values) {
#pragma unroll
    for (unsigned i = 0; i < Items; ++i) values[i] = static_cast<Value>(arrays.values[index(i)]);
  }

  // While those loads are under way: where the tile's keys of this thread's way belong.
  const bool has_way = threadIdx.x < layout.ways;
  std::size_t goal = 0;
  if (has_way)
    goal = layout.tally(threadIdx.x, range) + layout.tile_starts[std::size_t{blockIdx.x} * layout.ways + threadIdx.x];
  goal += sum_before_me<ways>(has_way ? layout.totals[threadIdx.x] : 0);
  if (threadIdx.x < ways) sorted.shift[threadIdx.x] = goal;

  std::uint16_t* warp_places = sorted.warp_places[warp];
  for (unsigned way = lane; way < ways; way += warp_lanes) warp_places[way] = 0;
  unsigned ranks[Items];  // among the warp's keys of the same way, above the way itself
#pragma unroll
  for (unsigned i = 0; i < Items; ++i) {
    const unsigned way = Full || start + i * warp_lanes < size ? layout.clamp(way_of(keys[i])) : ways - 1;
    const unsigned same = lanes_with_same_bits<Bits>(way);
    sync_lanes();
    const unsigned rank = warp_places[way] + __popc(same & ((1U << lane) - 1));
    sync_lanes();
    if (same >> lane == 1) warp_places[way] = rank + 1;
    ranks[i] = rank << Bits | way;
  }
  __syncthreads();

  unsigned total = 0;
  if (threadIdx.x < ways) {
#pragma unroll
    for (unsigned each = 0; each < split_warps; ++each) total += sorted.warp_places[each][threadIdx.x];
  }
  unsigned place = sum_before_me<ways>(total);
  if (threadIdx.x < ways) {
    sorted.shift[threadIdx.x] -= place;
#pragma unroll
    for (unsigned each = 0; each < split_warps; ++each) {
      const unsigned count = sorted.warp_places[each][threadIdx.x];
      sorted.warp_places[each][threadIdx.x] = place;
      place += count;
    }
  }
  __syncthreads();

#pragma unroll
  for (unsigned i = 0; i < Items; ++i) {
    const unsigned way = ranks[i] % ways;
    const unsigned to = warp_places[way] + ranks[i] / ways;
    sorted.ways[to] = way;
    sorted.keys[to] = keys[i];
    if constexpr (Arrays::has_values) sorted.values[to] = values[i];
  }
  __syncthreads();

#pragma unroll
  for (unsigned i = 0; i < Items; ++i) {
    const unsigned from = threadIdx.x + i * split_threads;
    if (!Full && from >= size) break;
    const std::size_t to = sorted.shift[sorted.ways[from]] + from;
    arrays.keys_out[to] = sorted.keys[from];
    if constexpr (Arrays::has_values) arrays.values_out[to] = sorted.values[from];
  }
}

template <class Tile, unsigned Bits, class Arrays, class WayOf>
__global__ void __launch_bounds__(split_threads, Tile::resident_blocks)
    move_ways(const Arrays arrays, const SplitLayout layout, const WayOf way_of, const unsigned range_tiles) {
  constexpr unsigned tile_size = Tile::items * split_threads;
  using Sorted = SortedTile<Arrays, tile_size, 1U << Bits>;
  alignas(Sorted) __shared__ unsigned char storage[sizeof(Sorted)];  // keys and values may have constructors
  Sorted& sorted = *reinterpret_cast<Sorted*>(storage);

  const unsigned range = blockIdx.x / range_tiles;
  const std::size_t first = std::size_t{blockIdx.x} * tile_size;
  if (first + tile_size <= arrays.count) {
    move_tile<Tile::items, Bits, true>(arrays, layout, way_of, sorted, range, first, tile_size);
  } else {
    move_tile<Tile::items, Bits, false>(arrays, layout, way_of, sorted, range, first, arrays.count - first);
  }
}

template <class... Parameters>
void launch_split_pass(const Stream& stream, void (*kernel)(Parameters...), unsigned blocks, std::size_t shared_bytes,
                       std::type_identity_t<Parameters>... parameters) {
  void* arguments[] = {&parameters...};
  launch(stream, GpuKernel{reinterpret_cast<const void*>(kernel), {split_threads, 1, 1}, shared_bytes}, {blocks, 1, 1},
         arguments);
}

template <class Tile, class Arrays, class WayOf>
void split_on_gpu(const Stream& stream, const Arrays& arrays, int ways, const WayOf& way_of, SplitState& state,
                  std::span<const MemoryAccess> accesses) {
  constexpr std::size_t tile_size = Tile::items * split_threads;
  const SplitLayout layout = state.begin(stream, arrays.count, ways, tile_size, accesses);
  launch_split_pass(stream, count_ways<Tile::items, typename Arrays::Key, WayOf>, layout.ranges,
                    layout.ways * warp_lanes * sizeof(unsigned), arrays.keys, arrays.count, layout, way_of);
  launch_split_pass(stream, sum_tallies<SplitLayout>, layout.ways, 0, layout);
  state.mark_counted(stream);
  launch_split_pass(stream, ways <= 8 ? move_ways<Tile, 3, Arrays, WayOf> : move_ways<Tile, 8, Arrays, WayOf>,
                    ceil_div(arrays.count, tile_size), 0, arrays, layout, way_of, layout.range_size / tile_size);
  state.mark_done(stream);
}

}  // namespace yoke::detail
