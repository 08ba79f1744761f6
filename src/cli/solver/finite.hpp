#pragma once

#include <yoke/stencil/field.hpp>

namespace yoke::cli {

/// Loads a field of float or double. Throws InputError, naming the cell, at a NaN or an infinity.
void load_finite(AnyField& field, const ArrayReader& array);

}  // namespace yoke::cli
