#pragma once

// Signed integers are summed in 128 bits, which no count of 64-bit terms can overflow. Only the total has to fit.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

#include <yoke/core/function.hpp>
#include <yoke/runtime/detail/fold.hpp>
#include <yoke/runtime/stream.hpp>

namespace yoke::detail {

template <class T, class Combine>
concept SignedSum =
    std::signed_integral<T> && sizeof(T) <= sizeof(std::int64_t) &&
    (std::same_as<Combine, Add> || std::same_as<Combine, std::plus<T>> || std::same_as<Combine, std::plus<>>);

/// In two words, because SYCL devices have no `__int128`.
struct Int128 {
  template <std::integral T>
  static YOKE_FUNCTION Int128 of(T value) {
    if constexpr (std::is_signed_v<T>) {
      return {static_cast<std::uint64_t>(std::int64_t{value}), value < 0 ? -1 : 0};
    } else {
      return {value, 0};
    }
  }

  YOKE_FUNCTION Int128 operator+(const Int128& other) const {
    const std::uint64_t sum = low + other.low;
    return {sum, high + other.high + (sum < low ? 1 : 0)};
  }

  std::uint64_t low;
  std::int64_t high;
};

/// Widens each term to 128 bits. An integer term keeps its value even if `Result` is too narrow for it. Any other term
/// is converted to `Result` first.
template <class Result, class Term>
struct WidenedTerm {
  YOKE_FUNCTION Int128 operator()(std::int64_t index) const {
    using Own = std::remove_cvref_t<decltype(term(index))>;
    constexpr bool keeps_type = std::is_integral_v<Own> && sizeof(Own) <= sizeof(std::int64_t);
    return Int128::of<std::conditional_t<keeps_type, Own, Result>>(term(index));
  }
  Term term;
};

/// Waits for `total` and copies it to `result`, a signed integer of `bytes` bytes. If it does not fit, throws
/// InputError and leaves `result` unchanged.
void store_signed_sum(void* result, std::size_t bytes, const Int128* total, const Stream& stream);

}  // namespace yoke::detail
