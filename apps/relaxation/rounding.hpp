#pragma once

#include <yoke/stencil/field.hpp>

namespace yoke::apps {

/// Like `solution.visit`, but shows the cells rounded to float. Throws Error if one overflows, or if all are so small
/// that float would lose their digits.
void visit_as_float(ProcessGroup& processes, const Field<double>& solution, const AnyField::SlabVisitor& visitor);

}  // namespace yoke::apps
