#include <array>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>

namespace yoke {

std::int64_t checked_product(std::span<const std::int64_t> factors, std::string_view what) {
  std::int64_t product = 1;
  for (const std::int64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product)) {
      throw InputError(fmt::format("{} is too large: {} does not fit in 63 bits", what, fmt::join(factors, " x ")));
    }
  }
  return product;
}

std::string format_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, units.at(unit));
}

}  // namespace yoke
