#pragma once

// A step's stand-in, which a rehearsal can run without touching anything of the user's. These are collective.

#include "stencil/bound_step.hpp"

namespace yoke::detail {

/// The same graph on new grids, fields and scalars. Points are left out, because they call the user's functions.
BoundStep scratch_step(const BoundStep& real, const std::vector<Decomposition>& splits);

/// Gives a scratch field the values of the real one.
void copy_values(FieldState& real, FieldState& scratch);
/// Fills it with numbers that follow from `salt` and each cell's global index.
void fill_pattern(FieldState& scratch, std::int64_t salt);

/// A sum of hashes of the box's cells and their indices, which does not depend on the order of the cells.
std::uint64_t digest_of(FieldState& field, const Box<3>& box);

}  // namespace yoke::detail
