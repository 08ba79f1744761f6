#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include <yoke/stencil/detail/host_kernel.hpp>

namespace yoke::test {
namespace {

using detail::LongAccumulator;

/// Adds bit by bit in two's complement, writes the sum out in hexadecimal, and has the C library round that.
double oracle_sum(const std::vector<double>& terms) {
  constexpr int lowest = -1128;  // below the 53 bits of any double that frexp has normalised
  constexpr int width = 2200;
  std::vector<int> columns(width);
  for (const double term : terms) {
    int exponent = 0;
    const auto mantissa = static_cast<std::int64_t>(std::ldexp(std::frexp(std::abs(term), &exponent), 53));
    for (int bit = 0; bit < 53; ++bit) {
      if ((mantissa >> bit & 1) != 0) columns[exponent - 53 + bit - lowest] += term < 0 ? -1 : 1;
    }
  }
  for (const int sign : {1, -1}) {
    std::string digits(width / 4, '0');
    int carry = 0;
    for (int column = 0; column < width; column += 4, carry >>= 4) {
      for (int bit = 0; bit < 4; ++bit) carry += sign * columns[column + bit] * (1 << bit);
      digits[(width - column) / 4 - 1] = "0123456789abcdef"[carry & 15];
    }
    if (carry == 0) return sign * std::strtod(("0x" + digits + "p" + std::to_string(lowest)).c_str(), nullptr);
  }
  return NAN;
}

/// As devices do it: threads with sums of their own feed accumulators, which are then merged.
double merged_sum(const std::vector<double>& terms) {
  LongAccumulator first{};
  LongAccumulator second{};
  std::vector<detail::ExactSum> threads{{&first}, {&second}, {&second}};
  for (std::size_t term = 0; term < terms.size(); ++term) threads[term % threads.size()].add(terms[term]);
  for (detail::ExactSum& thread : threads) thread.finish();
  first.merge(detail::ReduceOp::sum, second);
  return first.value();
}

/// As a CPU does it, in buffers of terms.
double drained_sum(std::vector<double> terms) {
  constexpr int most = detail::narrow_run_cells * detail::host_lanes;
  LongAccumulator sum{};
  terms.resize(round_up<std::size_t>(terms.size(), detail::host_lanes));
  for (int first = 0; first < std::ssize(terms); first += most)
    detail::drain_terms(terms.data() + first, std::min(most, static_cast<int>(terms.size()) - first), sum);
  EXPECT_EQ(std::ranges::count(terms, 0), std::ssize(terms));
  return sum.value();
}

void expect_sum(const std::vector<double>& terms, double expected) {
  LongAccumulator sum{};
  for (const double term : terms) sum.add(term);
  EXPECT_EQ(sum.value(), expected) << testing::PrintToString(terms);
  EXPECT_EQ(drained_sum(terms), expected) << testing::PrintToString(terms);
  EXPECT_EQ(merged_sum(terms), expected) << testing::PrintToString(terms);
}

TEST(ExactSum, RoundsTheHardCasesOnce) {
  const std::vector<std::pair<std::vector<double>, double>> cases{
      {{}, 0},
      {{1e300, 1e-300, -1e300}, 1e-300},
      {{1, 0x1p-53}, 1},  // ties go to the even neighbour
      {{1 + 0x1p-52, 0x1p-53}, 1 + 0x1p-51},
      {{1, 0x1p-53, DBL_TRUE_MIN}, 1 + 0x1p-52},  // and the least term breaks them
      {{1 + 0x1p-52, 0x1p-53, -DBL_TRUE_MIN}, 1 + 0x1p-52},
      {{DBL_MIN, -DBL_TRUE_MIN}, std::nextafter(DBL_MIN, 0)},
      {{DBL_TRUE_MIN, DBL_TRUE_MIN, DBL_TRUE_MIN}, 3 * DBL_TRUE_MIN},
      {{DBL_MAX, DBL_MAX, DBL_MAX, -DBL_MAX, -DBL_MAX}, DBL_MAX},
      {{DBL_MAX, 0x1p970, -DBL_TRUE_MIN}, DBL_MAX},
      {{DBL_MAX, 0x1p970}, HUGE_VAL},
  };
  for (auto [terms, expected] : cases) {
    EXPECT_EQ(oracle_sum(terms), expected);
    expect_sum(terms, expected);
    for (double& term : terms) term = -term;
    expect_sum(terms, -expected);
  }
}

TEST(ExactSum, TermsThatAreNotFiniteWin) {
  expect_sum({-DBL_MAX, -DBL_MAX, HUGE_VAL}, HUGE_VAL);
  expect_sum({1, -HUGE_VAL, -HUGE_VAL}, -HUGE_VAL);
  EXPECT_TRUE(std::isnan(merged_sum({HUGE_VAL, 1, -HUGE_VAL})));
  EXPECT_TRUE(std::isnan(merged_sum({1, NAN, HUGE_VAL})));
}

TEST(ExactSum, HoldsMoreTermsThanALimbHoldsDigits) {
  for (const double term : {0x1p18 - 0x1p-35, 0x1p-35 - 0x1p18}) {
    LongAccumulator sum{};
    std::array<std::thread, 4> threads;
    for (std::thread& thread : threads) {
      thread = std::thread([&] {
        for (int added = 0; added < 1 << 16; ++added) sum.add(term);
      });
    }
    for (std::thread& thread : threads) thread.join();
    for (int doubling = 0; doubling < 27; ++doubling) sum.merge(detail::ReduceOp::sum, LongAccumulator(sum));
    EXPECT_EQ(sum.value(), 0x1p45 * term);
  }
}

TEST(ExactSum, MatchesABitwiseSumOfRandomTermsThatMostlyCancel) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 400; ++trial) {
    const std::uint64_t range = trial % 2 == 0 ? 2047 : 60;
    const std::uint64_t least = trial % 8 == 1 ? 0 : trial % 8 == 3 ? 2047 - range : random() % (2048 - range);
    std::vector<double> terms;
    for (std::uint64_t count = 1 + (random() % 40); count > 0; --count) {
      const std::uint64_t sign_and_mantissa = random() & ~(std::uint64_t{0x7ff} << 52);
      terms.push_back(std::bit_cast<double>(sign_and_mantissa | (least + (random() % range)) << 52));
      if (random() % 4 != 0) terms.push_back(-terms.back());
    }
    std::ranges::shuffle(terms, random);
    expect_sum(terms, oracle_sum(terms));
  }
}

}  // namespace
}  // namespace yoke::test
