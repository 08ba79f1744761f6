#pragma once

// Reads the arrays of a problem into fields. Each function throws InputError, naming the cell, at a value that is
// wrong.

#include <cstdint>

#include <yoke/stencil/field.hpp>

namespace yoke::apps {

/// For a field of float or double. Refuses NaN and infinity.
void load_finite(AnyField& field, const ArrayReader& array);

/// Also refuses negative values.
void load_conductivity(Field<double>& field, const ArrayReader& array);

/// Sets the cells to 1 where an array of any type is not 0. Refuses NaN.
void load_mask(Field<std::uint8_t>& field, const ArrayReader& array);

}  // namespace yoke::apps
