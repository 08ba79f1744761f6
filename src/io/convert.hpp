#pragma once

#include <cstddef>
#include <string>

#include <yoke/io/element_type.hpp>

namespace yoke::detail {

/// Converts `count` numbers. Throws InputError, naming `source`, if either type is no number, or if `to` is an integer
/// or boolean type that cannot hold one of the values exactly.
void convert(ElementType from, const void* in, ElementType to, void* out, std::size_t count, const std::string& source);

}  // namespace yoke::detail
