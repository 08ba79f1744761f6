#pragma once

// The partitioned build, which never touches the table at random. See BuildPlan.

#include "table/gpu_kernels.hpp"
#include "table/probe.cuh"

namespace yoke::detail::table {

template <class Word>
struct alignas(2 * sizeof(Word)) Pair {
  Word hash;
  Word value;
};

template <class Word>
struct Bins {
  [[nodiscard]] __device__ unsigned size(unsigned bin) const { return min(offered[bin], room); }
  [[nodiscard]] __device__ Pair<Word>* begin(unsigned bin) const { return pairs + std::size_t{bin} * room; }

  Pair<Word>* pairs;
  unsigned* offered;  ///< by bin: the pairs that it holds, and those that spilled
  unsigned room;
};

inline constexpr unsigned sort_threads = BuildPlan::most_ways;  // so that each way has a thread
inline constexpr unsigned sort_blocks = 2;                      ///< on each multiprocessor
#ifdef YOKE_HIP
inline constexpr unsigned sort_bytes = 64;  // so that a tile and its counters fit in 64 KiB
#else
inline constexpr unsigned sort_bytes = 128;
#endif
template <class Word>
inline constexpr unsigned sort_items = sort_bytes / sizeof(Pair<Word>);  ///< of each thread
template <class Word>
inline constexpr unsigned sort_tile = sort_items<Word> * sort_threads;

/// The sum of `mine` over this lane and the warp's earlier ones.
__device__ __forceinline__ unsigned sum_through_this_lane(unsigned mine) {
#pragma unroll
  for (unsigned step = 1; step < warp_lanes; step *= 2) {
    const unsigned earlier = shuffle_up(mine, step);
    if (threadIdx.x % warp_lanes >= step) mine += earlier;
  }
  return mine;
}

/// The sum of `mine` over the block's earlier threads.
__device__ __forceinline__ unsigned sum_of_earlier_threads(unsigned mine) {
  __shared__ unsigned warp_sums[sort_threads / warp_lanes];
  const unsigned lane = threadIdx.x % warp_lanes;
  const unsigned sum = sum_through_this_lane(mine);
  if (lane == warp_lanes - 1) warp_sums[threadIdx.x / warp_lanes] = sum;
  __syncthreads();
  return sum - mine + warp_sum(lane < threadIdx.x / warp_lanes ? warp_sums[lane] : 0);
}

/// Sorts a tile by bin in shared memory, so that neighbouring threads write neighbouring places. The order within a
/// bin does not matter, so an atomic addition ranks each pair. A pair's bin is its home bucket shifted by `shift`.
template <class Word>
__device__ __forceinline__ void sort_into_bins(const Pair<Word> (&mine)[sort_items<Word>], unsigned size,
                                               const Slots<Word>& table, unsigned shift, const Bins<Word>& bins,
                                               unsigned first_bin, const Pile& spill) {
  extern __shared__ uint4 tile_memory[];
  auto* sorted = reinterpret_cast<Pair<Word>*>(tile_memory);
  __shared__ unsigned counts[sort_threads];
  __shared__ unsigned starts[sort_threads];
  __shared__ unsigned to_bin[sort_threads];    // from a place in the tile to the place in the bin
  __shared__ unsigned to_spill[sort_threads];  // from a place past the bin's end to the place in the pile
  const auto way_of = [&](Word hash) { return (table.home_of(hash) >> shift) - first_bin; };

  counts[threadIdx.x] = 0;
  __syncthreads();
  unsigned ranks[sort_items<Word>];
#pragma unroll
  for (unsigned i = 0; i < sort_items<Word>; ++i) {
    if (threadIdx.x + i * sort_threads < size) ranks[i] = atomicAdd(&counts[way_of(mine[i].hash)], 1U);
  }
  __syncthreads();

  const unsigned count = counts[threadIdx.x];
  const unsigned place = count > 0 ? atomicAdd(&bins.offered[first_bin + threadIdx.x], count) : 0;
  const unsigned start = sum_of_earlier_threads(count);
  starts[threadIdx.x] = start;
  __syncthreads();
#pragma unroll
  for (unsigned i = 0; i < sort_items<Word>; ++i) {
    if (threadIdx.x + i * sort_threads < size) sorted[starts[way_of(mine[i].hash)] + ranks[i]] = mine[i];
  }
  to_bin[threadIdx.x] = place - start;
  if (const unsigned first_over = max(place, bins.room); place + count > first_over) {
    to_spill[threadIdx.x] = static_cast<unsigned>(fetch_add(spill.count, place + count - first_over)) - first_over;
  }
  __syncthreads();

#pragma unroll 4
  for (unsigned from = threadIdx.x; from < size; from += sort_threads) {
    const Pair<Word> pair = sorted[from];
    const unsigned way = way_of(pair.hash);
    const unsigned to = to_bin[way] + from;
    if (to < bins.room) {
      bins.begin(first_bin + way)[to] = pair;
    } else {
      static_cast<Word*>(spill.keys.data)[to_spill[way] + to] = table.key_of(pair.hash);
      static_cast<Word*>(spill.values.data)[to_spill[way] + to] = pair.value;
    }
  }
}

/// Reads a thread's items of a tile. Past its end, the last is read again.
template <class Word, unsigned Count>
__device__ __forceinline__ void read_tile(const Column& column, std::size_t first, unsigned size,
                                          Word (&words)[Count]) {
  if (column.bytes == sizeof(Word) && column.data != nullptr && size == Count * sort_threads) {
    const Word* source = static_cast<const Word*>(column.data) + first + threadIdx.x;
#pragma unroll
    for (unsigned i = 0; i < Count; ++i) words[i] = source[i * sort_threads];
    return;
  }
#pragma unroll
  for (unsigned i = 0; i < Count; ++i) {
    words[i] = column.get<Word>(first + min(threadIdx.x + i * sort_threads, size - 1));
  }
}

inline constexpr unsigned region_shift = 9;
static_assert(1U << region_shift == region_buckets);

template <class Word>
__global__ void __launch_bounds__(sort_threads, sort_blocks)
    sort_coarsely(const Slots<Word> table, const Items items, const unsigned fine_bits, const Bins<Word> coarse,
                  const Pile spill) {
  const unsigned first = blockIdx.x * sort_tile<Word>;
  const unsigned size = min(sort_tile<Word>, static_cast<unsigned>(items.count) - first);
  Word keys[sort_items<Word>];
  Word values[sort_items<Word>];
  read_tile(items.keys, first, size, keys);
  read_tile(items.values, first, size, values);
  Pair<Word> mine[sort_items<Word>];
#pragma unroll
  for (unsigned i = 0; i < sort_items<Word>; ++i) mine[i] = {table.hash_of(keys[i]), values[i]};
  sort_into_bins(mine, size, table, region_shift + fine_bits, coarse, 0, spill);
}

/// A row of blocks for each coarse bin.
template <class Word>
__global__ void __launch_bounds__(sort_threads, sort_blocks)
    sort_finely(const Slots<Word> table, const Bins<Word> coarse, const unsigned fine_bits, const Bins<Word> fine,
                const Pile spill) {
  const unsigned first = blockIdx.x * sort_tile<Word>;
  if (first >= coarse.size(blockIdx.y)) return;
  const unsigned size = min(sort_tile<Word>, coarse.size(blockIdx.y) - first);
  const Pair<Word>* source = coarse.begin(blockIdx.y) + first + threadIdx.x;
  Pair<Word> mine[sort_items<Word>];
#pragma unroll
  for (unsigned i = 0; i < sort_items<Word>; ++i) {
    if (threadIdx.x + i * sort_threads < size) mine[i] = source[i * sort_threads];
  }
  sort_into_bins(mine, size, table, region_shift, fine, blockIdx.y << fine_bits, spill);
}

inline constexpr unsigned build_threads = 256;
#ifdef YOKE_AMD
#define YOKE_BUILD_BOUNDS __launch_bounds__(build_threads)
#else
#define YOKE_BUILD_BOUNDS __maxnreg__(40)  // with more registers, fewer blocks would fit than shared memory allows
#endif

/// What a build does beyond keeping each key's first value, which is known at compile time to keep that one lean.
enum class Extra : std::uint8_t { none, combines, tells_outcomes };

/// A block for each region. In shared memory all the keys come before all the values, which spreads them over the
/// banks.
template <class Word, Extra Does>
__global__ void YOKE_BUILD_BOUNDS build_regions(const Slots<Word> table, const Bins<Word> fine, const InsertJob job,
                                                const bool untouched, const Pile spill) {
  constexpr bool tells = Does == Extra::tells_outcomes;
  const Op op = Does == Extra::none ? Op::keep : job.op;
  constexpr unsigned chunks = region_bytes / sizeof(Chunk<Word>);
  constexpr unsigned slots = bucket_slots<Word>;
  __shared__ Chunk<Word> staged[chunks];
  const auto staged_chunk = [&](unsigned chunk) -> Chunk<Word>& {
    return staged[(chunk / 2 % 2) * (chunks / 2) + chunk / 4 * 2 + chunk % 2];
  };

  const unsigned size = fine.size(blockIdx.x);
  if (size == 0) return;
  const Pair<Word>* pairs = fine.begin(blockIdx.x);
  const unsigned thread = threadIdx.x;
  Pair<Word> next = pairs[min(thread, size - 1)];

  const Region<Word> home = table.region_at(blockIdx.x * region_buckets);
  auto* stored = reinterpret_cast<Chunk<Word>*>(home.words);
  if (untouched) {
#pragma unroll
    for (unsigned i = 0; i < chunks; i += build_threads) {
      staged[i + threadIdx.x] = Chunk<Word>::of(i < chunks / 2 ? home.empty : identity_of<Word>(job.op));
    }
  } else {
#pragma unroll
    for (unsigned i = 0; i < chunks; i += build_threads) staged_chunk(i + threadIdx.x) = stored[i + threadIdx.x];
  }
  __syncthreads();

  const Region<Word, slots, region_buckets * slots> region{staged[0].words, home.empty};
  unsigned new_keys = 0;
  for (unsigned first = 0; first < size; first += build_threads) {
    const Pair<Word> pair = next;
    next = pairs[min(first + build_threads + threadIdx.x, size - 1)];
    if (first + threadIdx.x < size) {
      const Word value = tells ? job.items.values.get<Word>(pair.value) : pair.value;
      const Insertion outcome = region.insert(pair.hash, table.home_of(pair.hash), value, op, job.carries);
      if (tells && outcome == Insertion::present) job.outcomes[pair.value] = outcome;
      new_keys += outcome == Insertion::added;
      if (outcome == Insertion::not_stored) spill.push(table.key_of(pair.hash), pair.value);
    }
    sync_lanes();
  }
  add_over_block(job.added, new_keys);

#pragma unroll
  for (unsigned i = 0; i < chunks; i += build_threads) stored[i + threadIdx.x] = staged_chunk(i + threadIdx.x);
}

}  // namespace yoke::detail::table
