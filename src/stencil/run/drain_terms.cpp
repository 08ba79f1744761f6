// Exact sums with a CPU's vector instructions.
//
// Adding a term to a much larger offset rounds the term to the offset's last place, and the remainder is exactly
// representable. So one vector of such sums takes the terms' leading 41 bits without error, and a second takes the next
// 41. In the rare case that anything is left, the process repeats. (Rump, Ogita and Oishi, "Accurate floating-point
// summation", 2008.)

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include <yoke/stencil/detail/host_kernel.hpp>

namespace yoke::detail {
namespace {

constexpr int vector_doubles = 4;
constexpr int vectors = host_lanes / vector_doubles;  ///< in flight at once, which hides the latency of an addition
using Doubles =
    double __attribute__((vector_size(vector_doubles * sizeof(double)), aligned(sizeof(double)), may_alias));
using Words = std::uint32_t __attribute__((vector_size(sizeof(Doubles)), aligned(sizeof(double)), may_alias));

/// The sum of all the terms stays this many binary places below the number that they are added to.
constexpr int headroom = std::bit_width(unsigned{narrow_run_cells * host_lanes}) + 1;
constexpr int level_bits = 53 - headroom;

/// Tracks the largest magnitude by comparing 32-bit halves, since AVX2 has no maximum of 64-bit integers.
struct Largest {
  Words words{};

  YOKE_FUNCTION void include(const Doubles& terms) {
    constexpr std::uint32_t low = ~0U;
    constexpr std::uint32_t high = ~0U >> 1;
    const Words magnitudes = reinterpret_cast<const Words&>(terms) & Words{low, high, low, high, low, high, low, high};
    words = magnitudes > words ? magnitudes : words;
  }

  /// Every term is below 2 to this power. 1025 if one is not finite, and `none` if all are zero.
  [[nodiscard]] YOKE_FUNCTION int exponent() const {
    const std::uint32_t high = std::max({words[1], words[3], words[5], words[7]});
    return (high | words[0] | words[2] | words[4] | words[6]) == 0 ? none : static_cast<int>(high >> 20) - 1022;
  }

  static constexpr int none = -2000;
};

/// Sums that started at `offset`, and so keep only the bits of a term that are not below its last place.
struct Level {
  YOKE_FUNCTION explicit Level(int exponent)
      : offset(std::bit_cast<double>(static_cast<std::uint64_t>(std::max(exponent + 1023, 1)) << 52 | 1ULL << 51)) {
    for (Doubles& sum : sums) sum = Doubles{} + offset;
  }

  /// Adds the leading bits of `terms`, and leaves the remainders there.
  YOKE_FUNCTION void take(int vector, Doubles& terms) {
    const Doubles sum = sums[vector] + terms;
    terms -= sum - sums[vector];
    sums[vector] = sum;
  }

  [[nodiscard]] YOKE_FUNCTION double total() const {
    Doubles all{};
    for (const Doubles& sum : sums) all += sum - offset;
    return all[0] + all[1] + all[2] + all[3];
  }

  double offset;
  Doubles sums[vectors];
};

YOKE_FUNCTION void drain(double* terms, int count, LongAccumulator& total) {
  auto* const all = reinterpret_cast<Doubles*>(terms);
  Largest largest;
  for (int i = 0; i < count / vector_doubles; ++i) largest.include(all[i]);

  for (int exponent = largest.exponent(); exponent != Largest::none; exponent = largest.exponent()) {
    if (exponent + headroom > 1022) {  // the offset would overflow
      for (double& term : std::span(terms, count)) total.add(std::exchange(term, 0));
      return;
    }
    Level first(exponent + headroom);
    Level second(exponent + headroom - level_bits);
    largest = {};
    for (int i = 0; i < count / vector_doubles; i += vectors) {
      YOKE_UNROLL
      for (int vector = 0; vector < vectors; ++vector) {
        Doubles rest = all[i + vector];
        first.take(vector, rest);
        second.take(vector, rest);
        largest.include(rest);
        all[i + vector] = rest;
      }
    }
    total.add(first.total());
    total.add(second.total());
  }
}

#ifdef __x86_64__
__attribute__((target("avx2"))) void drain_with_avx2(double* terms, int count, LongAccumulator& total) {
  drain(terms, count, total);
}
#endif

}  // namespace

void drain_terms(double* terms, int count, LongAccumulator& total) {
#ifdef __x86_64__
  if (host_vector_bits() > 0) return drain_with_avx2(terms, count, total);
#endif
  drain(terms, count, total);
}

}  // namespace yoke::detail
