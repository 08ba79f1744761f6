#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "io/convert.hpp"

namespace yoke {

std::string to_string(ElementType type) {
  using enum ElementType::Kind;
  if (type.kind == boolean) return "bool";
  if (type.kind == opaque) return fmt::format("{}-byte opaque", type.size);
  const char* const integer = type.kind == signed_integer ? "int" : "uint";
  return fmt::format("{}{}", type.kind == floating ? "float" : integer, 8 * type.size);
}

namespace detail {
namespace {

using std::uint16_t, std::uint8_t;

constexpr ElementType float16{ElementType::Kind::floating, 2};

double from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1f;
  const int fraction = bits & 0x3ff;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
  if (exponent == 0x1f) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

template <class Wide>
bool widen(ElementType type, const std::byte* in, std::span<Wide> out) {
  const auto copy = [&]<class T>(T, auto value_of) {
    std::transform(reinterpret_cast<const T*>(in), reinterpret_cast<const T*>(in) + out.size(), out.begin(), value_of);
  };
  if (type == float16) {
    copy(uint16_t{}, from_float16);
  } else if (type == element_type_of<bool>()) {
    copy(uint8_t{}, [](uint8_t byte) { return byte != 0 ? 1 : 0; });
  } else {
    return with_number_type(type, [&]<class T>(T tag) { copy(tag, [](T value) { return static_cast<Wide>(value); }); });
  }
  return true;
}

/// Floating-point types may round, but not to infinity.
template <class To, class Wide>
bool can_hold(Wide value) {
  if constexpr (std::is_integral_v<To>) {
    constexpr auto past_most = static_cast<Wide>(std::numeric_limits<To>::max()) + 1;
    return value >= std::numeric_limits<To>::min() && value < past_most && static_cast<To>(value) == value;
  } else {
    return !std::isinf(static_cast<To>(value)) || std::isinf(value);
  }
}

template <class To, class Wide>
void narrow(std::span<Wide> in, To* out, const std::string& source) {
  for (const Wide value : in) {
    if (!can_hold<To>(value)) {
      throw InputError(fmt::format("{} holds {}, which {} cannot", source, value, to_string(element_type_of<To>())));
    }
    *out++ = static_cast<To>(value);
  }
}

/// Converts through `Wide`, a type that holds every source value exactly. That needs one loop for each type, and not
/// one for each pair of types.
template <class Wide>
bool convert_through(ElementType from, const std::byte* in, ElementType to, void* out, std::size_t count,
                     const std::string& source) {
  std::array<Wide, 1024> block{};
  for (std::size_t first = 0; first < count; first += block.size()) {
    const std::span<Wide> wide(block.data(), std::min(block.size(), count - first));
    const auto store = [&]<class To>(To) { narrow(wide, static_cast<To*>(out) + first, source); };
    if (!widen(from, in + first * from.size, wide) || !with_number_type(to, store)) return false;
  }
  return true;
}

}  // namespace

void convert(ElementType from, const void* in, ElementType to, void* out, std::size_t count,
             const std::string& source) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  const bool exceeds_double = from.size == 8 && from.kind != ElementType::Kind::floating;
  const auto through = exceeds_double ? convert_through<long double> : convert_through<double>;
  if (!through(from, static_cast<const std::byte*>(in), to, out, count, source)) {
    throw InputError(fmt::format("{} holds {} cells, which cannot become {}", source, to_string(from), to_string(to)));
  }
}

}  // namespace detail
}  // namespace yoke
