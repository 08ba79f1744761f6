#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include <yoke/stencil/detail/exact_sum.hpp>

namespace yoke::detail {
namespace {

using Digits = std::array<std::int64_t, LongAccumulator::digit_limbs>;
constexpr int digit_bits = LongAccumulator::digit_bits;

/// Leaves a digit in every limb but the last, which keeps the sign.
void carry(std::int64_t* limbs) {
  for (int limb = 0; limb + 1 < LongAccumulator::digit_limbs; ++limb) {
    limbs[limb + 1] += limbs[limb] >> digit_bits;
    limbs[limb] &= (std::int64_t{1} << digit_bits) - 1;
  }
}

}  // namespace

void LongAccumulator::add(const LongAccumulator& other) {
  carry(limbs);
  std::ranges::transform(limbs, other.limbs, limbs, std::plus{});
}

double LongAccumulator::rounded() const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (limbs[nan_limb] != 0) return std::numeric_limits<double>::quiet_NaN();
  if (limbs[plus_infinity_limb] != 0 || limbs[minus_infinity_limb] != 0) {
    return (limbs[plus_infinity_limb] != 0 ? infinity : 0) - (limbs[minus_infinity_limb] != 0 ? infinity : 0);
  }

  Digits digits;
  std::copy_n(limbs, digits.size(), digits.begin());
  carry(digits.data());
  const bool negative = digits.back() < 0;
  if (negative) {
    std::ranges::transform(digits, digits.begin(), std::negate{});
    carry(digits.data());
  }

  const auto bit = [&](int position) { return digits[position / digit_bits] >> position % digit_bits & 1; };
  int position = digit_limbs * digit_bits - 1;
  while (position > 0 && bit(position) == 0) --position;
  // The leading 62 bits, with a last one that stands for all below them, round as the whole number does.
  const int lowest = std::max(position - 61, 0);
  std::int64_t leading = 0;
  for (; position >= lowest; --position) leading = leading << 1 | bit(position);
  for (; position >= 0; --position) leading |= bit(position);
  return std::ldexp(static_cast<double>(negative ? -leading : leading), lowest - 1074);
}

}  // namespace yoke::detail
