#pragma once

#include <string>
#include <vector>

#include "stencil/state.hpp"

namespace yoke::detail {

/// Expands the boundaries given for a field to all three axes. `given` has one entry for each axis, one for all axes,
/// or none, which takes the grid's. Throws InputError if they do not suit the grid or the cell type.
Sides resolve_sides(const GridState& grid, const std::string& field, CellType cell, const std::vector<AnyEnds>& given);

/// Such as "periodic x (mirror, fixed at 0x0000803f)". Two fields have the same text only if their rules are equal.
std::string describe(const Sides& sides, int dimensions);

}  // namespace yoke::detail
