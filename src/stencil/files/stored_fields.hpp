#pragma once

// What the files of fields share.

#include <span>
#include <string_view>

#include <yoke/stencil/field.hpp>

namespace yoke::detail {

enum class StoredGrids { one, made_from_one, any };

/// Throws InputError unless there is at least one field, the fields' grids are related as `grids` requires, and their
/// names are distinct and valid for datasets.
void check_storable(std::span<const AnyField> fields, std::string_view path, StoredGrids grids = StoredGrids::one);

inline LastAxis last_axis_of(const AnyField& field) {
  return field.info().components > 0 ? LastAxis::components : LastAxis::x;
}

}  // namespace yoke::detail
