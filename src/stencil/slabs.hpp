#pragma once

// Moves a field to and from the host in slabs of bounded size. These are collective.

#include <functional>

#include "stencil/state.hpp"

namespace yoke::detail {

/// Cuts a box into pieces of at most so many cells.
using SlabCutter = std::function<std::vector<Box<3>>(const Box<3>& box, std::int64_t max_cells)>;

/// Calls `source` to fill each slab of this process's cells of `box`. If it throws, every rank throws.
void upload_slabs(FieldState& field, const Box<3>& box, const SlabCutter& cut,
                  const std::function<void(const Box<3>& slab, void* cells)>& source);

/// Sets every cell of `box`. Each device receives only one row from the host, and replicates it.
void fill_cells(FieldState& field, const Box<3>& box, const void* value);

enum class Audience { owner, first_rank, everyone };

/// Calls `visitor` for each slab of `box`, on the ranks that `audience` names. If it throws, every rank throws.
void download_slabs(FieldState& field, const Box<3>& box, Audience audience, const AnyField::SlabVisitor& visitor);

/// Throws InputError unless the box is within the grid and its cells take `bytes`.
void check_cells(const FieldState& field, const AnyBox& box, std::size_t bytes);

}  // namespace yoke::detail
