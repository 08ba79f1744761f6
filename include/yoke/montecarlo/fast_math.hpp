#pragma once

// Single-precision functions for path functors. On a CUDA or HIP GPU each is one or two instructions. Elsewhere each is
// arithmetic without calls or branches, so a loop that uses it vectorises, unlike one that calls std::exp. They are
// accurate to about six digits, and treat subnormal numbers as zero.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include <yoke/core/function.hpp>

namespace yoke::fast {

struct SinCos {
  float sin;
  float cos;
};

#if YOKE_PTX

YOKE_FUNCTION float max(float x, float least) {
#if YOKE_PTX >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(least));
  return x;
#else
  return x < least ? least : x;
#endif
}

YOKE_FUNCTION float min(float x, float most) { return x > most ? most : x; }

YOKE_FUNCTION float exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

YOKE_FUNCTION float log2(float x) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

YOKE_FUNCTION float sqrt(float x) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

YOKE_FUNCTION SinCos sincos(float x) { return {__sinf(x), __cosf(x)}; }

#elif defined(YOKE_AMD) && defined(YOKE_GPU_CODE)

YOKE_FUNCTION float max(float x, float least) { return x < least ? least : x; }
YOKE_FUNCTION float min(float x, float most) { return x > most ? most : x; }
YOKE_FUNCTION float exp2(float x) { return __builtin_amdgcn_exp2f(x); }
YOKE_FUNCTION float log2(float x) { return __builtin_amdgcn_logf(x); }
YOKE_FUNCTION float sqrt(float x) { return __builtin_amdgcn_sqrtf(x); }
YOKE_FUNCTION SinCos sincos(float x) { return {__sinf(x), __cosf(x)}; }

#else

namespace detail {

using Limits = std::numeric_limits<float>;

/// The coefficients start with the constant term.
template <class... Rest>
YOKE_FUNCTION float polynomial(float x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return std::fma(polynomial(x, rest...), x, first);
  }
}

/// A branch-free `?:`. Compilers turn the operator into a branch, move arithmetic into it, and may then fail to
/// vectorise the loop.
YOKE_FUNCTION float select(bool condition, float yes, float no) {
  const std::uint32_t mask = -static_cast<std::uint32_t>(condition);
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(yes) & mask) | (std::bit_cast<std::uint32_t>(no) & ~mask));
}

/// For magnitudes below 2^22. The addition leaves the integer in the low bits of the sum.
YOKE_FUNCTION std::int32_t nearest_integer(float x) {
  constexpr float shifter = 0x1.8p23F;
  return static_cast<std::int32_t>(std::bit_cast<std::uint32_t>(x + shifter) - std::bit_cast<std::uint32_t>(shifter));
}

/// Handles the special cases of `log2` and `sqrt`. Returns `value` if `x` is a positive normal number, `at_zero` if it
/// is zero or subnormal, NaN if it is negative, and `x` itself if it is infinity or NaN.
YOKE_FUNCTION float if_positive(float x, float value, float at_zero) {
  value = select(x < Limits::min(), at_zero, value);
  value = select(x < 0, Limits::quiet_NaN(), value);
  return select(x <= Limits::max(), value, x);
}

}  // namespace detail

/// NaN in `x` passes through.
YOKE_FUNCTION float max(float x, float least) { return detail::select(x < least, least, x); }
YOKE_FUNCTION float min(float x, float most) { return detail::select(x > most, most, x); }

YOKE_FUNCTION float exp2(float x) {
  x = min(max(x, -127), 128);  // at these limits, `scale` becomes 0 and infinity
  const std::int32_t whole = detail::nearest_integer(x);
  const auto scale = std::bit_cast<float>((static_cast<std::uint32_t>(whole) + 127) << 23);
  const float rest = (x - static_cast<float>(whole)) * std::numbers::ln2_v<float>;
  return scale * detail::polynomial(rest, 1.F, 1.F, 1.F / 2, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720, 1.F / 5040);
}

YOKE_FUNCTION float log2(float x) {
  // x = 2^exponent m, with m within a factor of sqrt(2) of 1; and ln m = 2 artanh((m - 1) / (m + 1)).
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const auto lowest = std::bit_cast<std::uint32_t>(std::numbers::sqrt2_v<float> / 2);
  const std::int32_t exponent = static_cast<std::int32_t>(bits - lowest) >> 23;
  const auto m = std::bit_cast<float>(bits - (static_cast<std::uint32_t>(exponent) << 23));
  const float s = (m - 1) / (m + 1);
  const float artanh = s * detail::polynomial(s * s, 1.F, 1.F / 3, 1.F / 5, 1.F / 7, 1.F / 9);
  const float value = std::fma(artanh, 2 * std::numbers::log2e_v<float>, static_cast<float>(exponent));
  return detail::if_positive(x, value, -detail::Limits::infinity());
}

/// std::sqrt may have to set errno, which keeps a loop scalar.
YOKE_FUNCTION float sqrt(float x) {
  auto inverse = std::bit_cast<float>(0x5f3759dfU - (std::bit_cast<std::uint32_t>(x) >> 1));
  inverse *= std::fma(x * inverse, -0.5F * inverse, 1.5F);  // Newton's steps
  inverse *= std::fma(x * inverse, -0.5F * inverse, 1.5F);
  const float root = x * inverse;
  return detail::if_positive(x, std::fma(std::fma(-root, root, x), 0.5F * inverse, root), 0);
}

YOKE_FUNCTION SinCos sincos(float x) {
  const std::int32_t half_turns = detail::nearest_integer(x * std::numbers::inv_pi_v<float>);
  const float r = std::fma(static_cast<float>(half_turns), -std::numbers::pi_v<float>, x);
  const auto sign =
      std::bit_cast<float>(std::bit_cast<std::uint32_t>(1.F) | static_cast<std::uint32_t>(half_turns) << 31);
  const float t = -r * r;
  return {sign * r * detail::polynomial(t, 1.F, 1.F / 6, 1.F / 120, 1.F / 5040, 1.F / 362880, 1.F / 39916800),
          sign * detail::polynomial(t, 1.F, 1.F / 2, 1.F / 24, 1.F / 720, 1.F / 40320, 1.F / 3628800, 1.F / 479001600)};
}

#endif

YOKE_FUNCTION float exp(float x) { return exp2(x * std::numbers::log2e_v<float>); }
YOKE_FUNCTION float log(float x) { return log2(x) * std::numbers::ln2_v<float>; }

}  // namespace yoke::fast
