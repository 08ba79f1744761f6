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
ArrayInfo info_from_extents(std::span<const Unsigned> extents, ElementType type, LastAxis last_axis,
                            const std::string& name) {
  if (!extents.empty() && std::ranges::max(extents) > std::numeric_limits<std::int64_t>::max()) {
    throw InputError(fmt::format("{} is too large: its shape does not fit in 63 bits", name));
  }
  ArrayInfo info{0, {1, 1, 1}, type};
  // An opaque cell has no components.
  if (last_axis == LastAxis::components && type.kind != ElementType::Kind::opaque && extents.size() > 1) {
    if (extents.back() == 0) throw InputError(fmt::format("{} is empty: its last axis has length 0", name));
    info.components = static_cast<std::int64_t>(extents.back());
    extents = extents.first(extents.size() - 1);
  }
  if (extents.empty() || extents.size() > 3) {
    throw InputError(fmt::format("{} has {} dimensions{}, and yoke takes 1, 2 or 3", name, extents.size(),
                                 info.components > 0 ? " beside that of the components" : ""));
  }
  info.dimensions = static_cast<int>(extents.size());
  std::ranges::copy_backward(extents, std::end(info.shape.at));
  return info;
}

}  // namespace yoke::detail
