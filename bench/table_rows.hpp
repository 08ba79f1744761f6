#pragma once

#include <cstddef>

#include <yoke/runtime/device.hpp>

namespace yoke::bench {

/// Writes the rows from `first` on. Their keys are random and all different, except that half are 0 if `skewed`.
template <class Word>
void make_rows(const Device& device, Word* keys, Word* values, std::size_t first, std::size_t count, bool skewed);

}  // namespace yoke::bench
