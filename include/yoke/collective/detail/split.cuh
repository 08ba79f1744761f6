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

/// How a block moves a tile of keys to at most 2^Bits ways.
template <unsigned Bits, unsigned Threads, unsigned Items, unsigned ResidentBlocks, bool ValuesFollow>
struct TileShape {
  static constexpr unsigned bits = Bits;
  static constexpr unsigned ways = 1U << Bits;
  static constexpr unsigned threads = Threads;
  static constexpr unsigned warps = Threads / warp_lanes;
  static constexpr unsigned items = Items;  ///< of each thread
  static constexpr unsigned size = Threads * Items;
  static constexpr unsigned resident_blocks = ResidentBlocks;
  /// Whether the values are moved after the keys, through the same shared memory and registers, or beside them.
  static constexpr bool values_follow = ValuesFollow;
};

template <class Arrays>
struct SplitTiles {
  static constexpr unsigned key_bytes = sizeof(typename Arrays::Key);
  static constexpr unsigned value_bytes = Arrays::has_values ? sizeof(typename Arrays::Value) : 0;
  static constexpr unsigned widest = std::max({key_bytes, value_bytes, 4U});
  template <unsigned Bits>
  using Short = TileShape<Bits, split_threads, std::min(16U, 128 / (key_bytes + value_bytes)), 3, false>;

  using FewWays = Short<5>;
  /// A tile writes one run to each way, and memory is slow at runs of less than about 128 bytes. So many ways take
  /// the longest tile that fits 48 KiB of shared memory.
  using ManyWays =
      std::conditional_t<widest <= 8, TileShape<8, split_threads, 128 / widest, 2, Arrays::has_values>, Short<8>>;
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
    __shared__ T warp_sums[warp_lanes];
    if (lane == warp_lanes - 1) warp_sums[threadIdx.x / warp_lanes] = sum;
    __syncthreads();
#pragma unroll
    for (unsigned warp = 0; warp < Threads / warp_lanes - 1; ++warp)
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
template <class Tile, class Arrays>
struct SortedTile {
  using Key = Arrays::Key;
  using Value = Arrays::Value;
  static constexpr std::size_t key_bytes = Tile::size * sizeof(Key);
  static constexpr std::size_t value_bytes = Arrays::has_values ? Tile::size * sizeof(Value) : 0;
  static constexpr std::size_t values_at = Tile::values_follow ? 0 : key_bytes;
  static constexpr std::size_t item_bytes = std::max(key_bytes, values_at + value_bytes);

  __device__ Key* keys() { return reinterpret_cast<Key*>(items); }
  __device__ Value* values() { return reinterpret_cast<Value*>(items + values_at); }

  alignas(Key) alignas(Value) unsigned char items[item_bytes];  ///< as bytes, since they may have constructors
  std::size_t shift[Tile::ways];                                ///< from a place in the tile to the place in the output
  std::uint16_t warp_places[Tile::warps]
                           [Tile::ways];  ///< first the warp's count for the way, then where those keys start
  std::uint8_t ways[Tile::size];
};

/// Moves `size` items from `first` on.
template <bool Full, class Tile, class Arrays, class WayOf>
__device__ __forceinline__ void move_tile(const Arrays& arrays, const SplitLayout& layout, const WayOf& way_of,
                                          SortedTile<Tile, Arrays>& sorted, unsigned range, std::size_t first,
                                          unsigned size) {
  constexpr unsigned ways = Tile::ways;
  constexpr bool values_beside = Arrays::has_values && !Tile::values_follow;
  const unsigned lane = threadIdx.x % warp_lanes;
  const unsigned warp = threadIdx.x / warp_lanes;
  const unsigned start = warp * warp_lanes * Tile::items + lane;
  // Past the end, the last item is read again. It counts for the highest way, and so sorts behind all the real ones.
  const auto index = [&](unsigned i) {
    return Full ? first + start + i * warp_lanes : first + min(start + i * warp_lanes, size - 1);
  };
  using Value = Arrays::Value;
  typename Arrays::Key keys[Tile::items];
  [[maybe_unused]] Value values[Tile::items];
#pragma unroll
  for (unsigned i = 0; i < Tile::items; ++i) keys[i] = arrays.keys[index(i)];
  [[maybe_unused]] const auto load_values = [&](const auto& from) {
#pragma unroll
    for (unsigned i = 0; i < Tile::items; ++i) values[i] = static_cast<Value>(from[index(i)]);
  };
  if constexpr (values_beside) load_values(arrays.values);

  // While those loads are under way: where the tile's keys of this thread's way belong.
  const bool has_way = threadIdx.x < layout.ways;
  std::size_t goal = 0;
  if (has_way)
    goal = layout.tally(threadIdx.x, range) + layout.tile_starts[std::size_t{blockIdx.x} * layout.ways + threadIdx.x];
  goal += sum_before_me<ways>(has_way ? layout.totals[threadIdx.x] : 0);
  if (threadIdx.x < ways) sorted.shift[threadIdx.x] = goal;

  std::uint16_t* warp_places = sorted.warp_places[warp];
  for (unsigned way = lane; way < ways; way += warp_lanes) warp_places[way] = 0;
  unsigned ranks[Tile::items];  // among the warp's keys of the same way, above the way itself
#pragma unroll
  for (unsigned i = 0; i < Tile::items; ++i) {
    const unsigned way = Full || start + i * warp_lanes < size ? layout.clamp(way_of(keys[i])) : ways - 1;
    const unsigned same = lanes_with_same_bits<Tile::bits>(way);
    sync_lanes();
    const unsigned rank = warp_places[way] + __popc(same & ((1U << lane) - 1));
    sync_lanes();
    if (same >> lane == 1) warp_places[way] = rank + 1;
    ranks[i] = rank << Tile::bits | way;
  }
  __syncthreads();

  unsigned total = 0;
  if (threadIdx.x < ways) {
#pragma unroll
    for (unsigned each = 0; each < Tile::warps; ++each) total += sorted.warp_places[each][threadIdx.x];
  }
  unsigned place = sum_before_me<ways>(total);
  if (threadIdx.x < ways) {
    sorted.shift[threadIdx.x] -= place;
#pragma unroll
    for (unsigned each = 0; each < Tile::warps; ++each) {
      const unsigned count = sorted.warp_places[each][threadIdx.x];
      sorted.warp_places[each][threadIdx.x] = place;
      place += count;
    }
  }
  __syncthreads();

#pragma unroll
  for (unsigned i = 0; i < Tile::items; ++i) {
    const unsigned way = ranks[i] % ways;
    const unsigned to = warp_places[way] + ranks[i] / ways;
    sorted.ways[to] = way;
    sorted.keys()[to] = keys[i];
    if constexpr (values_beside) sorted.values()[to] = values[i];
    ranks[i] = to;
  }
  if constexpr (Tile::values_follow) load_values(arrays.values);
  __syncthreads();

  const auto for_each_place = [&](const auto& move) {
#pragma unroll
    for (unsigned i = 0; i < Tile::items; ++i) {
      const unsigned from = threadIdx.x + i * Tile::threads;
      if (Full || from < size) move(from, sorted.shift[sorted.ways[from]] + from);
    }
  };
  for_each_place([&](unsigned from, std::size_t to) {
    arrays.keys_out[to] = sorted.keys()[from];
    if constexpr (values_beside) arrays.values_out[to] = sorted.values()[from];
  });
  if constexpr (Tile::values_follow) {
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < Tile::items; ++i) sorted.values()[ranks[i]] = values[i];
    __syncthreads();
    for_each_place([&](unsigned from, std::size_t to) { arrays.values_out[to] = sorted.values()[from]; });
  }
}

template <class Tile, class Arrays, class WayOf>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    move_ways(const Arrays arrays, const SplitLayout layout, const WayOf way_of, const unsigned range_tiles) {
  __shared__ SortedTile<Tile, Arrays> sorted;
  const unsigned range = blockIdx.x / range_tiles;
  const std::size_t first = std::size_t{blockIdx.x} * Tile::size;
  if (first + Tile::size <= arrays.count) {
    move_tile<true>(arrays, layout, way_of, sorted, range, first, Tile::size);
  } else {
    move_tile<false>(arrays, layout, way_of, sorted, range, first, arrays.count - first);
  }
}

struct SplitLaunch {
  unsigned blocks;
  unsigned threads = split_threads;
  std::size_t shared_bytes = 0;
};

template <class... Parameters>
void launch_split_pass(const Stream& stream, void (*kernel)(Parameters...), const SplitLaunch& shape,
                       std::type_identity_t<Parameters>... parameters) {
  void* arguments[] = {&parameters...};
  launch(stream, GpuKernel{reinterpret_cast<const void*>(kernel), {shape.threads, 1, 1}, shape.shared_bytes},
         {shape.blocks, 1, 1}, arguments);
}

template <class Tile, class Arrays, class WayOf>
void split_in_tiles(const Stream& stream, const Arrays& arrays, int ways, const WayOf& way_of, SplitState& state,
                    std::span<const MemoryAccess> accesses) {
  const SplitLayout layout = state.begin(stream, arrays.count, ways, Tile::size, accesses);
  const auto tiles = static_cast<unsigned>(ceil_div<std::size_t>(arrays.count, Tile::size));
  launch_split_pass(stream, count_ways<Tile::size / split_threads, typename Arrays::Key, WayOf>,
                    {.blocks = layout.ranges, .shared_bytes = layout.ways * warp_lanes * sizeof(unsigned)}, arrays.keys,
                    arrays.count, layout, way_of);
  launch_split_pass(stream, sum_tallies<SplitLayout>, {layout.ways}, layout);
  state.mark_counted(stream);
  launch_split_pass(stream, move_ways<Tile, Arrays, WayOf>, {tiles, Tile::threads}, arrays, layout, way_of,
                    layout.range_size / Tile::size);
  state.mark_done(stream);
}

template <class Arrays, class WayOf>
void split_on_gpu(const Stream& stream, const Arrays& arrays, int ways, const WayOf& way_of, SplitState& state,
                  std::span<const MemoryAccess> accesses) {
  using Few = SplitTiles<Arrays>::FewWays;
  using Many = SplitTiles<Arrays>::ManyWays;
  if (ways <= static_cast<int>(Few::ways)) return split_in_tiles<Few>(stream, arrays, ways, way_of, state, accesses);
  split_in_tiles<Many>(stream, arrays, ways, way_of, state, accesses);
}

}  // namespace yoke::detail
