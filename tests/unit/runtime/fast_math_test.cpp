// This program is compiled and linked with -ffast-math, so its main thread flushes subnormal numbers to zero.

#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/assembly/team.hpp>

#include "conformance/support.hpp"
#include "fast_math_kernels.hpp"

namespace yoke::test {
namespace {

std::uint32_t bits(float value) { return std::bit_cast<std::uint32_t>(value); }

/// A float operation done in double and rounded once is right, and no flag can rewrite it through a volatile.
float rounded(double value) {
  const volatile double kept = value;
  const volatile auto narrow = static_cast<float>(kept);
  return narrow;
}

void expect_exact_arithmetic(const Device& device) {
  constexpr int count = 3000;
  const Buffer memory(device, count * sizeof(Arithmetic), MemoryKind::pinned);
  const std::span cases(memory.data<Arithmetic>(), count);
  std::mt19937 random(1);
  std::uniform_real_distribution<float> draw(1, 1000);
  for (int i = 0; i < count; i += 3) {
    cases[i] = {draw(random), draw(random)};
    cases[i + 1] = {std::bit_cast<float>(3U * i), 1};  // subnormal, for whichever thread takes it
    cases[i + 2] = {i % 2 == 0 ? std::bit_cast<float>(1U << 31) : std::numeric_limits<float>::quiet_NaN(), 1};
  }
  const Stream stream(device);
  work_out(stream, cases.data(), count);
  stream.sync();

  for (int i = 0; i < count; i += 3) {
    const double a = cases[i].a;
    const double b = cases[i].b;
    ASSERT_EQ(cases[i].sum_less_b, rounded(rounded(a + b) - b));
    ASSERT_EQ(cases[i].third, rounded(a / 3));
    ASSERT_EQ(cases[i].quotient, rounded(a / b));
    ASSERT_EQ(cases[i].root, rounded(std::sqrt(a)));
    ASSERT_EQ(bits(cases[i + 1].third), i);
    ASSERT_TRUE(i % 2 == 0 ? bits(cases[i + 2].plus_zero) == 0 : cases[i + 2].is_nan);
  }
  EXPECT_TRUE(throws<Error>([&] { relax_nan(make_team({device})); }, "NaN"));
}

TEST(FastMath, IsUndoneOnTheCpu) { expect_exact_arithmetic(devices("cpu").front()); }
TEST(FastMath, IsUndoneInASimulation) { expect_exact_arithmetic(Simulation(Machine(1)).devices().front()); }

TEST(FastMath, IsUndoneOnAGpu) {
  if (backends().front().devices.empty()) GTEST_SKIP() << "there is no GPU";
  expect_exact_arithmetic(devices("gpu:0").front());
}

}  // namespace
}  // namespace yoke::test
