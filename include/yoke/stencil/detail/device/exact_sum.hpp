#pragma once

// Reductions without rounding, which therefore do not depend on the order of their terms.

#include <yoke/stencil/detail/device/atomics.hpp>
#include <yoke/stencil/detail/device/tally.hpp>

namespace yoke::detail {

YOKE_FUNCTION std::uint64_t bits_of(double value) { return __builtin_bit_cast(std::uint64_t, value); }

/// A sum, as a fixed-point number wide enough for every double; or a minimum or maximum. Integer addition is
/// associative, so the result does not depend on the order of the terms. It is empty when all its bytes are zero. Many
/// threads may `add` to one at once.
struct LongAccumulator {
  /// Each 64-bit limb accumulates 28-bit digits. `add` carries what passes 36 bits, so it takes any number of terms,
  /// and 2^28 accumulators can then be merged without carrying.
  static constexpr int digit_bits = 28;
  static constexpr int digit_limbs = 78;
  /// Limbs that count the terms that are not finite.
  static constexpr int nan_limb = digit_limbs;
  static constexpr int plus_infinity_limb = digit_limbs + 1;
  static constexpr int minus_infinity_limb = digit_limbs + 2;
  static constexpr int limb_count = digit_limbs + 3;

  std::int64_t limbs[limb_count];

  /// Kernels call this rarely and from many places, so it stays out of line.
  YOKE_OUT_OF_LINE void add(double term) { add_digits<true>(term); }
  /// For at most a hundred terms in all. A GPU then need not wait for each digit to be added.
  YOKE_FUNCTION void add_without_carry(double term) { add_digits<false>(term); }

  /// A minimum or maximum is kept in the first limb, encoded as an unsigned integer that grows as the value improves,
  /// so that one atomic maximum serves both.
  YOKE_FUNCTION void add(ReduceOp op, double term) {
    if (adds(op)) return add(term);
    const std::uint64_t bits = bits_of(op == ReduceOp::min ? -term : term);
    // NOLINTNEXTLINE(misc-redundant-expression): a NaN wins
    raise_first_limb(term != term ? ~std::uint64_t{0} : bits >> 63 != 0 ? ~bits : bits | sign_bit);
  }

  YOKE_FUNCTION void add_to_limb(int limb, std::int64_t amount) { atomic_add(limbs + limb, amount); }

  /// Merges another device's share into this one. No other thread may be using either.
  YOKE_FUNCTION void merge(ReduceOp op, const LongAccumulator& other) {
    if (!adds(op)) {
      if (static_cast<std::uint64_t>(other.limbs[0]) > static_cast<std::uint64_t>(limbs[0])) limbs[0] = other.limbs[0];
      return;
    }
    for (int limb = 0; limb < limb_count; ++limb) limbs[limb] += other.limbs[limb];
  }

  /// A sum is rounded to the nearest double, ties to even. Zero is always +0, because its sign would depend on the
  /// split.
  [[nodiscard]] YOKE_FUNCTION double value(ReduceOp op = ReduceOp::sum) const {
    if (adds(op)) return rounded();
    const auto key = static_cast<std::uint64_t>(limbs[0]);
    if (key == 0) return identity(op);
    const std::uint64_t bits = key >> 63 != 0 ? key ^ sign_bit : ~key;
    const auto best = __builtin_bit_cast(double, bits);
    return (op == ReduceOp::min ? -best : best) + 0.0;
  }

  /// The value of a sum whose digits are all in the limbs from `first` to `last`.
  [[nodiscard]] YOKE_FUNCTION double rounded(int first, int last) const {
    const double above = limbs[plus_infinity_limb] != 0 || limbs[nan_limb] != 0 ? infinity() : 0;
    const double below = limbs[minus_infinity_limb] != 0 || limbs[nan_limb] != 0 ? infinity() : 0;
    if (above != 0 && below != 0) return not_a_number();
    if (above != 0 || below != 0) return above - below;

    std::int64_t carry = 0;
    for (int limb = first; limb <= last; ++limb) carry = (carry + limbs[limb]) >> digit_bits;
    return carry < 0 ? -magnitude(first, last, -1) : magnitude(first, last, 1);
  }

 private:
  static constexpr std::int64_t digit_mask = (std::int64_t{1} << digit_bits) - 1;
  static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

  template <bool Carries>
  YOKE_FUNCTION void add_digits(double term) {
    const std::uint64_t bits = bits_of(term);
    const bool negative = bits >> 63 != 0;
    const int exponent = static_cast<int>(bits >> 52 & 0x7ff);
    std::uint64_t mantissa = bits & ((std::uint64_t{1} << 52) - 1);
    if (exponent == 0x7ff) {
      const int infinity_limb = negative ? minus_infinity_limb : plus_infinity_limb;
      add_to_limb(mantissa != 0 ? nan_limb : infinity_limb, 1);
      return;
    }
    if (exponent != 0) mantissa |= std::uint64_t{1} << 52;
    const int lowest_bit = exponent != 0 ? exponent - 1 : 0;  // in units of the smallest subnormal
    int shift = lowest_bit % digit_bits;
    for (int limb = lowest_bit / digit_bits; mantissa != 0; ++limb, shift = 0) {
      const auto digit = static_cast<std::int64_t>(mantissa << shift & digit_mask);
      const std::int64_t amount = negative ? -digit : digit;
      Carries ? add_and_carry(limb, amount) : add_to_limb(limb, amount);
      mantissa >>= digit_bits - shift;
    }
  }

  /// Only the thread whose addition changes a limb's excess carries it, so threads never carry the same excess twice.
  YOKE_FUNCTION void add_and_carry(int limb, std::int64_t amount) {
    constexpr int kept_bits = 36;
    constexpr std::int64_t unit = std::int64_t{1} << kept_bits;
    for (;; ++limb) {
      const std::int64_t before = atomic_add(limbs + limb, amount) + unit / 2;
      const std::int64_t carry = ((before + amount) >> kept_bits) - (before >> kept_bits);
      if (carry == 0) return;
      add_to_limb(limb, -carry * unit);
      amount = carry * (unit >> digit_bits);
    }
  }

  YOKE_FUNCTION void raise_first_limb(std::uint64_t key) { atomic_max(reinterpret_cast<std::uint64_t*>(limbs), key); }

  [[nodiscard]] YOKE_FUNCTION double rounded() const {
    int first = digit_limbs;
    int last = -1;
    YOKE_UNROLL
    for (int limb = 0; limb < digit_limbs; ++limb) {
      first = limbs[limb] != 0 && last < 0 ? limb : first;
      last = limbs[limb] != 0 ? limb : last;
    }
    return rounded(first, last);
  }

  /// Converts the leading three digits to a double. A sticky bit stands for all lower digits, so the rounding is
  /// correct.
  [[nodiscard]] YOKE_FUNCTION double magnitude(int first, int last, std::int64_t sign) const {
    std::uint64_t lower = 0;  // the two digits before this one
    bool inexact = false;     // whether any before those is set
    std::uint64_t leading = 0;
    int exponent = 0;
    std::int64_t carry = 0;
    for (int limb = first; limb <= last || carry != 0; ++limb, carry >>= digit_bits) {
      if (limb <= last) carry += sign * limbs[limb];
      const auto digit = static_cast<std::uint64_t>(carry & digit_mask);
      if (digit != 0) {
        const int dropped = digit >> 21 != 0 ? 21 : digit >> 14 != 0 ? 14 : digit >> 7 != 0 ? 7 : 0;
        const bool sticky = inexact || (lower & ((std::uint64_t{1} << dropped) - 1)) != 0;
        leading = digit << (2 * digit_bits - dropped) | lower >> dropped | (sticky ? 1 : 0);  // 57 to 63 bits
        exponent = (limb - 2) * digit_bits + dropped - 1074;
      }
      inexact = inexact || (lower & digit_mask) != 0;
      lower = digit << digit_bits | lower >> digit_bits;
    }
    return std::ldexp(static_cast<double>(leading), exponent);
  }
};

/// The terms that one call of a functor has added to an exact sum. They are buffered, so that the kernel can add them
/// later, at a point where that is cheap.
struct CellTerms {
  static constexpr int capacity = 4;

  LongAccumulator* overflow = nullptr;  ///< takes what does not fit; null if the cell does not count
  int count = 0;
  double terms[capacity] = {};

  /// Shifts the terms along instead of indexing by `count`, so that they can stay in registers.
  YOKE_FUNCTION void add(double term) {
    if (count < capacity) {
      ++count;
    } else if (overflow != nullptr) {
      overflow->add(terms[3]);
    }
    terms[3] = terms[2];
    terms[2] = terms[1];
    terms[1] = terms[0];
    terms[0] = term;
  }
};

/// One thread's share of an exact sum, as three doubles. Each collects the rounding errors of the one before. In the
/// rare case that an error is left after the third, it goes to the shared accumulator, so nothing is ever lost.
struct ExactSum {
  static constexpr int length = 3;

  LongAccumulator* total = nullptr;
  double parts[length] = {};

  YOKE_FUNCTION void add(double term) {
    const bool fits = std::fabs(term) < 0x1p960;  // so that no part can overflow
    if (fits) term = add_to_part(parts[1], add_to_part(parts[0], term));
    if (term == 0) return;
    if (fits) term = add_to_part(parts[2], term);
    if (term != 0) total->add(term);
  }

  /// Knuth's two-sum. Returns what rounding has left out.
  YOKE_FUNCTION static double add_to_part(double& part, double term) {
    const double sum = part + term;
    const double taken = sum - part;
    const double rest = (part - (sum - taken)) + (term - taken);
    part = sum;
    return rest;
  }

  YOKE_FUNCTION void add(const CellTerms& cell) {
    YOKE_UNROLL
    for (int k = 0; k < CellTerms::capacity; ++k) {
      if (k < cell.count) add(cell.overflow != nullptr ? cell.terms[k] : 0);
    }
  }

  [[nodiscard]] YOKE_FUNCTION bool is_empty() const { return parts[0] == 0 && parts[1] == 0 && parts[2] == 0; }

  YOKE_FUNCTION void finish() {
    for (const double part : parts) {
      if (part != 0) total->add(part);
    }
  }
};

}  // namespace yoke::detail
