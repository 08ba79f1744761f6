#pragma once

// What a functor really reads and computes, as found in its compiled code. Its declared shapes only give bounds.

#include <algorithm>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include <yoke/core/box.hpp>

namespace yoke::detail {

/// A read of one word of a cell, at an offset from the cell being updated.
struct Tap {
  int word = 0;
  Index<3> offset{};

  friend bool operator==(const Tap&, const Tap&) = default;
  friend bool operator<(const Tap& a, const Tap& b) {
    return std::tuple(a.word, a.offset[0], a.offset[1], a.offset[2]) <
           std::tuple(b.word, b.offset[0], b.offset[1], b.offset[2]);
  }
};

/// Sorts the taps and removes duplicates.
inline void sort_taps(std::vector<Tap>& taps) {
  std::ranges::sort(taps, std::less{});
  taps.erase(std::ranges::unique(taps).begin(), taps.end());
}

struct Footprint {
  struct Operand {
    int word_bytes = 4;
    /// Sorted. For an operand that is written, these are reads of its old value.
    std::vector<Tap> taps;
  };

  std::string obstacle;  ///< why a GPU cannot fuse the stage, if it cannot
  std::vector<Operand> operands;
  /// Whether the functor is safe to call on arbitrary values: it has no loop, reads no other memory, and cannot read
  /// outside its shapes.
  bool takes_any_values = true;
  /// Whether it seems to act on one colour of a chequerboard, as a red-black sweep does.
  bool tests_parity = false;
  /// Whether the code branches, as a division does. One cell's instructions then cannot hide another's latency.
  bool branches = false;
  bool may_not_end = false;       ///< it has a loop whose trip count depends on the data
  bool has_local_arrays = false;  ///< it indexes arrays at run time, so they are not in registers
  int constant_bytes = 0;         ///< of the functor and its parameters
  /// Roughly how many instructions one call issues, and how many of those are in double precision.
  int instructions = 0;
  int double_instructions = 0;
};

}  // namespace yoke::detail
