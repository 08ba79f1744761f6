#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <string>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/io/array.hpp>

namespace yoke::detail {

/// Describes an array whose file, `name`, lists these extents.
template <class Unsigned>
ArrayInfo info_from_extents(std::span<const Unsigned> extents, ElementType type, const std::string& name) {
  if (extents.empty() || extents.size() > 3) {
    throw InputError(fmt::format("{} has {} dimensions, and yoke takes 1, 2 or 3", name, extents.size()));
  }
  if (std::ranges::max(extents) > std::numeric_limits<std::int64_t>::max()) {
    throw InputError(fmt::format("{} is too large: its shape does not fit in 63 bits", name));
  }
  ArrayInfo info{static_cast<int>(extents.size()), {1, 1, 1}, type};
  std::ranges::copy_backward(extents, std::end(info.shape.at));
  return info;
}

}  // namespace yoke::detail
