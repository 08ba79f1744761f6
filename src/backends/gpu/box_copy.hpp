#pragma once

// The body of the kernel behind `copy_by_kernel`. Threads do not talk to each other, so tests run it on the host too.

#include <cstddef>
#include <cstdint>

#include <yoke/core/function.hpp>

#include "backends/gpu/kernels.hpp"

namespace yoke::gpu {

struct alignas(16) WideWord {
  std::uint32_t parts[4];
};

/// A thread issues all its loads before any store, so that their latencies overlap. They are long over a link.
template <class Word>
YOKE_FUNCTION void copy_words(const WordBox& box, std::size_t first) {
  Word words[box_copy_words_per_thread]{};
  std::size_t targets[box_copy_words_per_thread]{};
  for (std::size_t i = 0; i < box_copy_words_per_thread; ++i) {
    const std::size_t index = first + i * box_copy_threads;
    if (index >= box.words) continue;
    const std::size_t line = index / box.row_words;
    const std::size_t column = index - line * box.row_words;
    const std::size_t plane = line < box.rows ? 0 : line / box.rows;
    const std::size_t row = line - plane * box.rows;
    targets[i] = plane * box.to_plane + row * box.to_row + column;
    words[i] = static_cast<const Word*>(box.from)[plane * box.from_plane + row * box.from_row + column];
  }
  for (std::size_t i = 0; i < box_copy_words_per_thread; ++i) {
    if (first + i * box_copy_threads < box.words) static_cast<Word*>(box.to)[targets[i]] = words[i];
  }
}

template <std::size_t Capacity>
YOKE_FUNCTION void copy_share(const BoxList<Capacity>& list, unsigned block, unsigned thread) {
  unsigned mine = 0;
  for (std::size_t next = 1; next < Capacity; ++next) mine += list.boxes[next].first_block <= block ? 1 : 0;
  const WordBox& box = list.boxes[mine];
  const std::size_t first =
      std::size_t{block - box.first_block} * box_copy_threads * box_copy_words_per_thread + thread;
  switch (box.word_bytes) {
    case 16:
      return copy_words<WideWord>(box, first);
    case 8:
      return copy_words<std::uint64_t>(box, first);
    case 4:
      return copy_words<std::uint32_t>(box, first);
    case 2:
      return copy_words<std::uint16_t>(box, first);
    default:
      return copy_words<std::uint8_t>(box, first);
  }
}

}  // namespace yoke::gpu
