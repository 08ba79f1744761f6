#pragma once

// The types and helpers used by functors lifted from PTX or LLVM's IR. A register is an unsigned integer, and each
// instruction casts it to the type that it needs.

#include <yoke/core/detail/prelude.hpp>

namespace yoke::detail {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long long;
using f32 = float;
using f64 = double;

template <class T>
YOKE_FUNCTION T as(u64 word) {
  if constexpr (std::is_same_v<T, f32>) {
    return __builtin_bit_cast(f32, static_cast<u32>(word));
  } else if constexpr (std::is_same_v<T, f64>) {
    return __builtin_bit_cast(f64, word);
  } else {
    return static_cast<T>(word);
  }
}

/// The bits of a value. A signed integer is sign-extended.
template <class T>
YOKE_FUNCTION u64 bits(T value) {
  if constexpr (std::is_same_v<T, f32>) {
    return __builtin_bit_cast(u32, value);
  } else if constexpr (std::is_same_v<T, f64>) {
    return __builtin_bit_cast(u64, value);
  } else {
    return static_cast<u64>(value);
  }
}

/// Unlike C++, PTX defines a shift by the whole width or more.
template <class T>
YOKE_FUNCTION T shifted_left(T value, u32 count) {
  return count < 8 * sizeof(T) ? static_cast<T>(value << count) : T{};
}

template <class T>
YOKE_FUNCTION T shifted_right(T value, u32 count) {
  return static_cast<T>(count < 8 * sizeof(T) ? value >> count : value >> (8 * sizeof(T) - 1) >> 1);
}

/// An integer of `Bits` bits, which a register holds with zeros above them.
template <int Bits, class Word>
YOKE_FUNCTION Word lowest(Word word) {
  return word & ~Word{0} >> (8 * sizeof(Word) - Bits);
}

template <int Bits, class Word>
YOKE_FUNCTION auto with_sign(Word word) {
  constexpr int above = 8 * sizeof(Word) - Bits;
  return static_cast<std::conditional_t<sizeof(Word) == 8, s64, s32>>(word << above) >> above;
}

/// Whether a number is in any of these classes: two of NaN, and then eight from minus to plus infinity.
template <unsigned Classes, class T>
YOKE_FUNCTION bool is_in_class(T value) {
#ifdef __HIP__
  return __builtin_isfpclass(value, Classes);
#else
  constexpr int fraction = sizeof(T) == 4 ? 23 : 52;
  const u64 size = bits(std::fabs(value));
  constexpr u64 infinite = u64{sizeof(T) == 4 ? 0xff : 0x7ff} << fraction;
  const int rank = size == infinite ? 3 : size >> fraction != 0 ? 2 : size != 0 ? 1 : 0;
  const int bit = size > infinite ? size >> (fraction - 1) & 1 : bits(value) == size ? 6 + rank : 5 - rank;
  return (Classes >> bit & 1) != 0;
#endif
}

template <int Size, int Alignment>
struct alignas(Alignment) Bytes {
  std::byte at[Size];
};

template <class T>
YOKE_FUNCTION T load(const void* address) {
  T value;
  std::memcpy(&value, __builtin_assume_aligned(address, alignof(T)), sizeof value);
  return value;
}

template <class T>
YOKE_FUNCTION void store(void* address, const T& value) {
  std::memcpy(__builtin_assume_aligned(address, alignof(T)), &value, sizeof value);
}

}  // namespace yoke::detail
