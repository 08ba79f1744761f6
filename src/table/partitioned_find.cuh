#pragma once

// The partitioned search, which reads the table from the GPU's memory only once. See FindPlan.

#include "table/build.cuh"

namespace yoke::detail::table {

template <class Word>
inline constexpr unsigned find_tile = FindPlan::tile_bytes / sizeof(Word);
template <class Word>
inline constexpr unsigned find_items_each = find_tile<Word> / sort_threads;

/// A batch of keys, each tile of which is sorted by the section of the table that its keys belong to.
template <class Word>
struct SortedTiles {
  [[nodiscard]] __device__ unsigned size(unsigned tile) const {
    return min(find_tile<Word>, count - tile * find_tile<Word>);
  }
  [[nodiscard]] __device__ std::uint16_t& end_of(unsigned tile, unsigned section) const {
    return ends[tile * sections + section];
  }

  Word* words;            ///< the keys' hashes, which the search replaces by their values
  std::uint16_t* places;  ///< for each key in the batch's order, its place in its sorted tile
  std::uint16_t* ends;    ///< by tile, then section: the place after the section's last key
  std::uint8_t* found;    ///< in the order of `words`; null if the caller wants no flags
  unsigned count;
  unsigned tiles;
  unsigned sections;
};

/// A block for each tile.
template <class Word>
__global__ void __launch_bounds__(sort_threads, sort_blocks)
    sort_by_section(const Slots<Word> table, const Column keys, const SortedTiles<Word> sorted) {
  constexpr unsigned items = find_items_each<Word>;
  __shared__ Word tile[find_tile<Word>];
  __shared__ unsigned starts[sort_threads];  // of each section; until then, its count
  const unsigned first = blockIdx.x * find_tile<Word>;
  const unsigned size = sorted.size(blockIdx.x);
  Word hashes[items];
  read_tile(keys, first, size, hashes);
  starts[threadIdx.x] = 0;
  __syncthreads();

  unsigned ranks[items];
#pragma unroll
  for (unsigned i = 0; i < items; ++i) {
    hashes[i] = table.hash_of(hashes[i]);
    if (threadIdx.x + i * sort_threads < size) ranks[i] = atomicAdd(&starts[scale(hashes[i], sorted.sections)], 1U);
  }
  __syncthreads();

  const unsigned count = starts[threadIdx.x];
  const unsigned start = starts[threadIdx.x] = sum_of_earlier_threads(count);
  if (threadIdx.x < sorted.sections) sorted.end_of(blockIdx.x, threadIdx.x) = start + count;
  __syncthreads();

#pragma unroll
  for (unsigned i = 0; i < items; ++i) {
    if (threadIdx.x + i * sort_threads >= size) break;
    const unsigned place = starts[scale(hashes[i], sorted.sections)] + ranks[i];
    tile[place] = hashes[i];
    sorted.places[first + threadIdx.x + i * sort_threads] = place;
  }
  __syncthreads();

#pragma unroll 4
  for (unsigned place = threadIdx.x; place < size; place += sort_threads) sorted.words[first + place] = tile[place];
}

/// A row of blocks for each section, so that the blocks that run at one time share a few sections. A block takes the
/// section's keys from 32 tiles as one list, which keeps its lanes busy however short each tile's run of them is.
template <class Word>
__global__ void __launch_bounds__(probe_threads)
    find_in_section(const Slots<Word> table, const SortedTiles<Word> sorted) {
  // In each warp, a lane knows the run of one tile.
  const unsigned lane = threadIdx.x % warp_lanes;
  const unsigned tile = blockIdx.x * warp_lanes + lane;
  const unsigned begin = tile < sorted.tiles && blockIdx.y > 0 ? sorted.end_of(tile, blockIdx.y - 1) : 0;
  const unsigned end = tile < sorted.tiles ? sorted.end_of(tile, blockIdx.y) : 0;
  const unsigned end_in_list = sum_through_this_lane(end - begin);
  const unsigned list_to_words = tile * find_tile<Word> + end - end_in_list;
  const unsigned length = shuffle(end_in_list, warp_lanes - 1);
  const auto place_of = [&](unsigned item) {
    unsigned run = 0;
#pragma unroll
    for (unsigned step = warp_lanes / 2; step > 0; step /= 2)
      run += shuffle(end_in_list, run + step - 1) <= item ? step : 0;
    return shuffle(list_to_words, run) + item;
  };

  unsigned next_place = place_of(threadIdx.x);
  Word next_hash = threadIdx.x < length ? sorted.words[next_place] : 0;
  for (unsigned item = threadIdx.x; item - lane < length; item += probe_threads) {
    const unsigned place = next_place;
    const Word hash = next_hash;
    next_place = place_of(item + probe_threads);
    if (item + probe_threads < length) next_hash = sorted.words[next_place];
    const auto [value, found] = look_up(table, hash, item < length);
    if (item < length) {
      sorted.words[place] = value;
      if (sorted.found != nullptr) sorted.found[place] = found;
    }
  }
}

/// A block for each tile.
template <class Word>
__global__ void __launch_bounds__(sort_threads, sort_blocks)
    answer_in_order(const SortedTiles<Word> sorted, const FindJob job) {
  constexpr unsigned items = find_items_each<Word>;
  __shared__ Word values[find_tile<Word>];
  __shared__ std::uint8_t found[find_tile<Word>];
  const unsigned first = blockIdx.x * find_tile<Word>;
  const unsigned size = sorted.size(blockIdx.x);
  const auto item = [&](unsigned i) { return min(threadIdx.x + i * sort_threads, size - 1); };

  unsigned places[items];
#pragma unroll
  for (unsigned i = 0; i < items; ++i) {
    places[i] = sorted.places[first + item(i)];
    values[threadIdx.x + i * sort_threads] = sorted.words[first + item(i)];
  }
  if (sorted.found != nullptr) {
#pragma unroll
    for (unsigned i = 0; i < items; ++i) found[threadIdx.x + i * sort_threads] = sorted.found[first + item(i)];
  }
  __syncthreads();

#pragma unroll
  for (unsigned i = 0; i < items; ++i) {
    if (threadIdx.x + i * sort_threads >= size) break;
    job.values.set(first + item(i), values[places[i]]);
    if (sorted.found != nullptr) job.found.set(first + item(i), found[places[i]]);
  }
}

}  // namespace yoke::detail::table
