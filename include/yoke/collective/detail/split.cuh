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
  /// Whether lanes find those of the same way by marks in shared memory, which beat a ballot for each of many bits.
  static constexpr bool marks_ways = Bits > 5;
};

template <class Arrays>
struct SplitTiles {
  static constexpr unsigned key_bytes = sizeof(typename Arrays::Key);
  static constexpr unsigned value_bytes = Arrays::has_values ? sizeof(typename Arrays::Value) : 0;
  static constexpr unsigned widest = std::max({key_bytes, value_bytes, 4U});
  template <unsigned Bits>
  using Short = TileShape<Bits, split_threads, std::min(16U, 128 / (key_bytes + value_bytes)), 3, false>;

  using FewWays = Short<5>;
  /// A tile writes one run to each way, and memory is slow at short runs. So many ways take the longest tile that fits
  /// the 64 KiB of shared memory that every GPU has.
  using ManyWays = std::conditional_t<widest <= 8, TileShape<8, 1024, 60 / widest, 1, Arrays::has_values>, Short<8>>;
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
  extern __shared__ __align__(16) unsigned lane_counts[];  // by way, then lane: no conflicts, however skewed the keys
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
      constexpr unsigned quads = warp_lanes / 4;
#pragma unroll
      for (unsigned quad = 0; quad < quads; ++quad) {
        const uint4 four = reinterpret_cast<const uint4*>(lane_counts)[way * quads + (quad + way) % quads];
        so_far += four.x + four.y + four.z + four.w;
      }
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

/// A block's shared memory. It first ranks a tile's keys, and then holds them sorted by way, so that neighbouring
/// threads write neighbouring places.
template <class Tile, class Arrays>
struct TileMemory {
  using Key = Arrays::Key;
  using Value = Arrays::Value;
  static constexpr std::size_t key_bytes = Tile::size * sizeof(Key);
  static constexpr std::size_t value_bytes = Arrays::has_values ? Tile::size * sizeof(Value) : 0;
  static constexpr std::size_t values_at = Tile::values_follow ? 0 : key_bytes;

  struct Ranking {
    std::uint16_t places[Tile::warps][Tile::ways];  ///< first the warp's count for the way, then where those keys start
    unsigned marks[Tile::warps][Tile::marks_ways ? Tile::ways : 1];  ///< a bit for each lane whose key goes that way
  };

  __device__ Key* keys() { return reinterpret_cast<Key*>(items); }
  __device__ Value* values() { return reinterpret_cast<Value*>(items + values_at); }

  union {
    Ranking ranking;
    /// As bytes, since they may have constructors.
    alignas(Key) alignas(Value) unsigned char items[std::max(key_bytes, values_at + value_bytes)];
  };
  std::size_t shift[Tile::ways];  ///< from a place in the tile to the place in the output
};

/// Numbers of `Bits` bits, several to a register.
template <unsigned Bits, unsigned Count>
class Packed {
 public:
  /// Each may be set once.
  __device__ __forceinline__ void set(unsigned i, unsigned number) {
    words_[i / per_word] |= number << i % per_word * Bits;
  }
  __device__ __forceinline__ unsigned operator[](unsigned i) const {
    return words_[i / per_word] >> i % per_word * Bits & ((1U << Bits) - 1);
  }

 private:
  static constexpr unsigned per_word = 32 / Bits;
  unsigned words_[ceil_div(Count, per_word)] = {};
};

/// How many of the warp's keys so far, in this call's earlier lanes too, go this way.
template <class Tile>
__device__ __forceinline__ unsigned rank_in_warp(unsigned way, std::uint16_t* counts, unsigned* marks) {
  const unsigned lane = threadIdx.x % warp_lanes;
  unsigned same = 0;
  sync_lanes();
  if constexpr (Tile::marks_ways) {
    atomicOr(&marks[way], 1U << lane);
    sync_lanes();
    same = marks[way];
  } else {
    same = lanes_with_same_bits<Tile::bits>(way);
  }
  const unsigned rank = counts[way] + __popc(same & ((1U << lane) - 1));
  sync_lanes();
  if (same >> lane == 1) {
    counts[way] = rank + 1;
    if constexpr (Tile::marks_ways) marks[way] = 0;
  }
  return rank;
}

/// Turns each warp's counts into the places in the sorted tile where its keys of each way start.
template <class Tile, class Arrays>
__device__ __forceinline__ void place_warps(TileMemory<Tile, Arrays>& memory) {
  auto& places = memory.ranking.places;
  unsigned total = 0;
  if (threadIdx.x < Tile::ways) {
#pragma unroll
    for (unsigned warp = 0; warp < Tile::warps; ++warp) total += places[warp][threadIdx.x];
  }
  unsigned place = sum_before_me<Tile::ways>(total);
  if (threadIdx.x >= Tile::ways) return;
  memory.shift[threadIdx.x] -= place;
#pragma unroll
  for (unsigned warp = 0; warp < Tile::warps; ++warp) {
    const unsigned count = places[warp][threadIdx.x];
    places[warp][threadIdx.x] = place;
    place += count;
  }
}

/// Moves `size` items from `first` on.
template <bool Full, class Tile, class Arrays, class WayOf>
__device__ __forceinline__ void move_tile(const Arrays& arrays, const SplitLayout& layout, const WayOf& way_of,
                                          TileMemory<Tile, Arrays>& memory, unsigned range, std::size_t first,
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
  if (has_way) {
    goal = layout.tally(threadIdx.x, range) + layout.tile_starts[std::size_t{blockIdx.x} * layout.ways + threadIdx.x];
  }
  goal += sum_before_me<ways>(has_way ? layout.totals[threadIdx.x] : 0);
  if (threadIdx.x < ways) memory.shift[threadIdx.x] = goal;

  std::uint16_t* warp_places = memory.ranking.places[warp];
  for (unsigned way = lane; way < ways; way += warp_lanes) {
    warp_places[way] = 0;
    if constexpr (Tile::marks_ways) memory.ranking.marks[warp][way] = 0;
  }
  unsigned ranks[Tile::items];  // each above its key's way
#pragma unroll
  for (unsigned i = 0; i < Tile::items; ++i) {
    const unsigned way = Full || start + i * warp_lanes < size ? layout.clamp(way_of(keys[i])) : ways - 1;
    ranks[i] = rank_in_warp<Tile>(way, warp_places, memory.ranking.marks[warp]) << Tile::bits | way;
  }
  __syncthreads();
  place_warps(memory);
  __syncthreads();
  Packed<16, Tile::items> places;
#pragma unroll
  for (unsigned i = 0; i < Tile::items; ++i) places.set(i, warp_places[ranks[i] % ways] + ranks[i] / ways);
  __syncthreads();

#pragma unroll
  for (unsigned i = 0; i < Tile::items; ++i) {
    memory.keys()[places[i]] = keys[i];
    if constexpr (values_beside) memory.values()[places[i]] = values[i];
  }
  if constexpr (Tile::values_follow) load_values(arrays.values);
  __syncthreads();

  const auto for_each_place = [&](const auto& move) {
#pragma unroll
    for (unsigned i = 0; i < Tile::items; ++i) {
      const unsigned from = threadIdx.x + i * Tile::threads;
      if (Full || from < size) move(i, from);
    }
  };
  Packed<8, Tile::items> sorted_ways;
  for_each_place([&](unsigned i, unsigned from) {
    const auto key = memory.keys()[from];
    const unsigned way = layout.clamp(way_of(key));
    const std::size_t to = memory.shift[way] + from;
    arrays.keys_out[to] = key;
    if constexpr (values_beside) arrays.values_out[to] = memory.values()[from];
    sorted_ways.set(i, way);
  });
  if constexpr (Tile::values_follow) {
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < Tile::items; ++i) memory.values()[places[i]] = values[i];
    __syncthreads();
    for_each_place([&](unsigned i, unsigned from) {
      arrays.values_out[memory.shift[sorted_ways[i]] + from] = memory.values()[from];
    });
  }
}

template <class Tile, class Arrays, class WayOf>
__global__ void __launch_bounds__(Tile::threads, Tile::resident_blocks)
    move_ways(const Arrays arrays, const SplitLayout layout, const WayOf way_of, const unsigned range_tiles) {
  extern __shared__ __align__(128) unsigned char tile_bytes[];
  auto& memory = *reinterpret_cast<TileMemory<Tile, Arrays>*>(tile_bytes);
  const unsigned range = blockIdx.x / range_tiles;
  const std::size_t first = std::size_t{blockIdx.x} * Tile::size;
  if (first + Tile::size <= arrays.count) {
    move_tile<true>(arrays, layout, way_of, memory, range, first, Tile::size);
  } else {
    move_tile<false>(arrays, layout, way_of, memory, range, first, arrays.count - first);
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
  launch_split_pass(stream, move_ways<Tile, Arrays, WayOf>, {tiles, Tile::threads, sizeof(TileMemory<Tile, Arrays>)},
                    arrays, layout, way_of, layout.range_size / Tile::size);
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
