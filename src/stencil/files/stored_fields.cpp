#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "stencil/files/stored_fields.hpp"
#include "stencil/state.hpp"

namespace yoke::detail {

void check_storable(std::span<const AnyField> fields, std::string_view path, StoredGrids grids) {
  if (fields.empty()) throw InputError(fmt::format("{} needs at least one field", path));
  for (const AnyField& field : fields) {
    const std::string& name = field.name();
    const auto is_reserved = [](unsigned char letter) { return letter < ' ' || letter == '/' || letter == ':'; };
    if (name.empty() || name == "." || std::ranges::any_of(name, is_reserved)) {
      throw InputError(fmt::format("{} cannot hold a field named \"{}\"; give it a name without / or :", path, name));
    }
    if (std::ranges::count(fields, name, &AnyField::name) > 1) {
      throw InputError(fmt::format("{} cannot hold two fields named \"{}\"", path, name));
    }
    if (grids == StoredGrids::any) continue;
    const GridState& grid = *field.state()->grid;
    const GridState& first = *fields.front().state()->grid;
    if (grids == StoredGrids::one ? &grid != &first : &grid.root() != &first.root()) {
      throw InputError(fmt::format(R"({} cannot hold both "{}" and "{}", which are on different grids)", path,
                                   fields.front().name(), name));
    }
  }
}

}  // namespace yoke::detail
