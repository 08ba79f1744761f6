#pragma once

// How a field's boundary rules answer a read beyond one of its sides.

#include <vector>

#include "stencil/plan/step_graph.hpp"

namespace yoke::detail {

/// A read that lands `distance` cells beyond a side takes its value from the cell at `offset` instead.
struct Redirect {
  bool high = false;
  int distance = 0;
  int offset = 0;  ///< unchanged if the rule is a fixed value
};

/// Every redirection that can apply to a read at this offset along an axis, from the cells of `box`.
std::vector<Redirect> redirects(const FieldNode& field, const Box<3>& box, int axis, int offset);

/// The constant of a side's rule: the fixed value, or for an odd mirror the cell from which the mirrored cell is
/// subtracted.
std::vector<std::byte> side_constant(const FieldNode& field, const AnySide& side);

}  // namespace yoke::detail
