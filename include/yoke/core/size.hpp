#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <yoke/core/function.hpp>

namespace yoke {

/// The product of non-negative factors. Throws InputError, naming `what`, if it does not fit in 63 bits.
std::int64_t checked_product(std::span<const std::int64_t> factors, std::string_view what);

/// "512 B", "1.5 MiB", "78.0 GiB".
std::string format_bytes(std::size_t bytes);

template <class Integer>
YOKE_FUNCTION constexpr Integer ceil_div(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Integer>
YOKE_FUNCTION constexpr Integer round_up(Integer value, Integer multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace yoke
