#include <cstdint>

#include "backends/cuda/cuda.hpp"
#include "backends/cuda/kernels.hpp"

namespace yoke::cuda {
namespace {

/// All of a thread's loads come before its stores, so that their latencies, which are long over a link, overlap.
template <class Word>
__device__ void copy_words(const WordBox& box) {
  const std::size_t first =
      std::size_t{blockIdx.x - box.first_block} * box_copy_threads * box_copy_words_per_thread + threadIdx.x;
  Word words[box_copy_words_per_thread];
  std::size_t targets[box_copy_words_per_thread];
#pragma unroll
  for (unsigned i = 0; i < box_copy_words_per_thread; ++i) {
    const std::size_t index = first + std::size_t{i} * box_copy_threads;
    if (index >= box.words) break;
    const std::size_t line = index / box.row_words;
    const std::size_t column = index - line * box.row_words;
    const std::size_t plane = line < box.rows ? 0 : line / box.rows;
    const std::size_t row = line - plane * box.rows;
    targets[i] = plane * box.to_plane + row * box.to_row + column;
    words[i] = static_cast<const Word*>(box.from)[plane * box.from_plane + row * box.from_row + column];
  }
#pragma unroll
  for (unsigned i = 0; i < box_copy_words_per_thread; ++i) {
    if (first + std::size_t{i} * box_copy_threads < box.words) static_cast<Word*>(box.to)[targets[i]] = words[i];
  }
}

template <std::size_t Capacity>
__global__ void __launch_bounds__(box_copy_threads) copy_boxes(const __grid_constant__ BoxList<Capacity> list) {
  unsigned mine = 0;
#pragma unroll
  for (std::size_t next = 1; next < Capacity; ++next) mine += list.boxes[next].first_block <= blockIdx.x ? 1 : 0;
  const WordBox& box = list.boxes[mine];
  switch (box.word_bytes) {
    case 16:
      return copy_words<uint4>(box);
    case 8:
      return copy_words<std::uint64_t>(box);
    case 4:
      return copy_words<std::uint32_t>(box);
    case 2:
      return copy_words<std::uint16_t>(box);
    default:
      return copy_words<std::uint8_t>(box);
  }
}

}  // namespace

std::shared_ptr<detail::Backend> open() {
  return open_with(
      {reinterpret_cast<const void*>(copy_boxes<few_boxes>), reinterpret_cast<const void*>(copy_boxes<many_boxes>)});
}

}  // namespace yoke::cuda
