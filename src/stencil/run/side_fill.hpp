#pragma once

#include <vector>

#include "stencil/plan/step_graph.hpp"
#include "stencil/run/small_kernels.hpp"

namespace yoke::detail {

/// What `SideFill::values` points to.
std::vector<std::byte> side_values_of(const FieldNode& field);

/// Describes a fill of those of `cells` that get their value from the field's boundary rules. Cells beyond a periodic
/// axis are ordinary cells, and are not filled for that axis. With `inner`, corners that lie beyond two of its sides
/// are left out. The caller sets the pointers and strides.
SideFill side_fill_of(const FieldNode& field, Box<3> cells, const Index<3>& period, const Box<3>* inner = nullptr);

}  // namespace yoke::detail
