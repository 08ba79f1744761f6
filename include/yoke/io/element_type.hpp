#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace yoke {

/// What one cell of an array holds, in this machine's byte order.
struct ElementType {
  enum class Kind : std::uint8_t { boolean, signed_integer, unsigned_integer, floating, opaque };

  Kind kind;
  std::size_t size;  ///< In bytes.

  friend constexpr bool operator==(const ElementType&, const ElementType&) = default;
};

/// Any type that is not a plain number is stored as its bytes.
template <class T>
constexpr ElementType element_type_of() {
  static_assert(std::is_trivially_copyable_v<T>, "yoke: only trivially copyable types can be stored in files");
  using enum ElementType::Kind;
  if (sizeof(T) > 8 || !std::is_arithmetic_v<T>) return {opaque, sizeof(T)};
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return {boolean, sizeof(T)};
  if (std::is_floating_point_v<T>) return {floating, sizeof(T)};
  return {std::is_signed_v<T> ? signed_integer : unsigned_integer, sizeof(T)};
}

/// NumPy's name for a number, such as "float32", or else "12-byte opaque".
std::string to_string(ElementType type);

}  // namespace yoke
