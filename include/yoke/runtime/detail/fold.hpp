#pragma once

// Every back end reduces in this one order, so that all give the same bits. The terms are cut into runs of
// `fold_lanes`, which go to the blocks round-robin. Each lane of a block combines its own term of each run. The upper
// half of the lanes is then combined into the lower half, repeatedly, until one value is left. The number of blocks
// depends only on the number of terms, and never on the device.

#include <algorithm>
#include <cstdint>

#include <yoke/core/function.hpp>

namespace yoke::detail {

inline constexpr int fold_lanes = 256;
inline constexpr std::int64_t most_fold_blocks = 1024;

constexpr std::int64_t fold_blocks(std::int64_t count) {
  constexpr std::int64_t least_terms_per_block = std::int64_t{16} * fold_lanes;
  return std::clamp<std::int64_t>(count / least_terms_per_block, 1, most_fold_blocks);
}

template <class T, class Term, class Combine>
struct Fold {
  using Value = T;

  std::int64_t count;
  std::int64_t blocks;
  T* results;  ///< one for each block
  Term term;
  Combine combine;
  T identity;
};

template <class T>
struct Element {
  YOKE_FUNCTION T operator()(std::int64_t index) const { return values[index]; }
  const T* values;
};

struct Add {
  template <class T>
  YOKE_FUNCTION T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

}  // namespace yoke::detail
