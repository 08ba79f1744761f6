#pragma once

// Checks the arrays of a bulk operation, and cuts them into a part for each local device.

#include <span>
#include <string_view>
#include <vector>

#include <yoke/table/arrays.hpp>

#include "table/kernels.hpp"

namespace yoke::detail::table {

/// How many keys each device takes. One array goes to the device that holds it, or else evenly to all.
std::vector<std::size_t> shares_of(const UntypedArrays& keys, std::span<const Device> devices);

enum class Use { input, output, optional_output };

/// The devices' parts of an argument, as columns like `like`. An optional output that was left out gives columns of no
/// bytes. Throws InputError, naming `what`, unless an input has exactly `shares` items, or an output at least those.
std::vector<Column> parts_of(const UntypedArrays& arrays, const Column& like, std::span<const std::size_t> shares,
                             Use use, std::string_view what);

}  // namespace yoke::detail::table
