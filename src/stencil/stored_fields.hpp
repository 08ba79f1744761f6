#pragma once

// What checkpoints and time series share.

#include <span>
#include <string_view>

#include <yoke/stencil/field.hpp>

namespace yoke::detail {

/// Throws InputError unless there are some fields, all of one grid, whose names can be those of datasets in `path`.
void check_storable(std::span<const AnyField> fields, std::string_view path);

}  // namespace yoke::detail
