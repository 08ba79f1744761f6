#pragma once

// The seam between the back end's host code and its kernels, which lets tests link the host code to a fake driver.

#include <cstddef>
#include <memory>

namespace yoke::detail {
class Backend;
}

namespace yoke::gpu {

inline constexpr unsigned box_copy_threads = 256;
inline constexpr unsigned box_copy_words_per_thread = 4;

/// A box, measured in the widest words to which all its rows are aligned.
struct WordBox {
  void* to;
  const void* from;
  std::size_t to_row, to_plane, from_row, from_plane;  ///< pitches
  std::size_t row_words, rows, words;
  unsigned word_bytes;
  unsigned first_block;  ///< blocks from this one up to the next box's `first_block` copy this box
};

/// The kernel's only parameter. Unused boxes have a `first_block` beyond the grid.
template <std::size_t Capacity>
struct BoxList {
  WordBox boxes[Capacity];
};

// A launch takes longer the larger its parameters, so the usual few boxes get a kernel of their own.
inline constexpr std::size_t few_boxes = 4;
inline constexpr std::size_t many_boxes = 32;

struct Kernels {
  const void* copy_few_boxes;
  const void* copy_many_boxes;
};

std::shared_ptr<detail::Backend> open_with(const Kernels& kernels);

}  // namespace yoke::gpu
