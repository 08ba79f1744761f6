#pragma once

#include <algorithm>
#include <cstddef>

#include <yoke/montecarlo/detail/moments.hpp>

namespace yoke::detail {

/// Copies `count` records of moments. Strides are in records. A record is too short to be worth a call of memcpy, so a
/// strided copy goes column by column.
inline void copy_records(double* to, int to_stride, const double* from, int from_stride, int count, int values) {
  const std::ptrdiff_t size = moments_size(values);
  if (to_stride == 1 && from_stride == 1 && count > 1) {
    std::copy_n(from, count * size, to);
    return;
  }
  for (std::ptrdiff_t column = 0; column < size; ++column) {
    for (std::ptrdiff_t i = 0; i < count; ++i)
      to[i * to_stride * size + column] = from[i * from_stride * size + column];
  }
}

}  // namespace yoke::detail
