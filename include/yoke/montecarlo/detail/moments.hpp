#pragma once

// The moments of some paths are a record of doubles: their count, each value's mean, and then for each pair of values
// the summed product of their deviations from those means.

#include <cmath>

#include <yoke/core/function.hpp>

namespace yoke::detail {

inline constexpr int most_path_values = 8;

/// For `second` <= `first`.
YOKE_FUNCTION constexpr int pair_index(int first, int second) { return first * (first + 1) / 2 + second; }
YOKE_FUNCTION constexpr int pair_count(int values) { return pair_index(values, 0); }
YOKE_FUNCTION constexpr int moments_size(int values) { return 1 + values + pair_count(values); }

/// Merges two records by the pairwise update of Chan, Golub and LeVeque. Whether a given merge runs on a device or on
/// the host depends on the number of devices, so both must give the same bits. Every multiply-add is therefore an
/// explicit `fma`, which leaves a compiler nothing to contract.
YOKE_FUNCTION void merge_moments(double* into, const double* from, int values) {
  if (from[0] == 0) return;
  const double count = into[0] + from[0];
  double share = 0.5;  // nearly every merge has equal counts, and then needs no division
  if (from[0] != into[0]) [[unlikely]]
    share = from[0] / count;
  const double weight = into[0] * share;
  for (int i = 0, pair = 1 + values; i < values; ++i) {
    const double gap = weight * (from[1 + i] - into[1 + i]);
    for (int j = 0; j <= i; ++j, ++pair) into[pair] = std::fma(gap, from[1 + j] - into[1 + j], into[pair] + from[pair]);
  }
  for (int i = 1; i <= values; ++i) into[i] = std::fma(share, from[i] - into[i], into[i]);
  into[0] = count;
}

/// Merges neighbours, then neighbouring pairs, and so on, into the first of `count` records, a power of two.
YOKE_FUNCTION void merge_as_tree(double* records, int count, int values) {
  const int size = moments_size(values);
  for (int span = 1; span < count; span *= 2) {
    for (int i = 0; i < count; i += 2 * span) merge_moments(records + i * size, records + (i + span) * size, values);
  }
}

}  // namespace yoke::detail
