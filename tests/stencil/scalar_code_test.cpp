#include <algorithm>
#include <random>
#include <utility>

#include <gtest/gtest.h>

#include "stencil/plan/scalar_code.hpp"

namespace yoke::detail {
namespace {

constexpr int register_count = 24;

ScalarCode random_code(std::mt19937& random) {
  const auto any_register = [&] { return static_cast<int>(random() % register_count); };
  ScalarCode code(1 + random() % 60);
  for (ScalarOp& op : code) {
    op = {.operation = random() % 2 == 0 ? Operation::subtract : Operation::add,
          .target = any_register(),
          .a = any_register(),
          .b = any_register()};
  }
  return code;
}

TEST(ScalarWaves, GiveTheSameRegistersWhateverTheOrderWithinEach) {
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const ScalarCode code = random_code(random);
    std::vector<double> right(register_count);
    std::ranges::generate(right, [&] { return std::uniform_real_distribution()(random); });
    std::vector<double> found = right;
    evaluate(code, right);

    ScalarCode waves = in_waves(code);
    for (auto first = waves.begin(); first != waves.end();) {
      const auto end = std::ranges::find(first + 1, waves.end(), false, &ScalarOp::joins_wave);
      std::shuffle(std::exchange(first, end), end, random);
    }
    evaluate(waves, found);
    EXPECT_EQ(found, right) << seed;
  }
}

TEST(ScalarWaves, HoldAllThatIsIndependent) {
  const ScalarCode waves = in_waves({{.operation = Operation::total, .target = 1, .a = 0},
                                     {.operation = Operation::negate, .target = 3, .a = 1},
                                     {.operation = Operation::total, .target = 2, .a = 1},
                                     {.operation = Operation::negate, .target = 4, .a = 2}});
  std::vector<std::pair<int, bool>> order;
  for (const ScalarOp& op : waves) order.emplace_back(op.target, op.joins_wave);
  EXPECT_EQ(order, (std::vector<std::pair<int, bool>>{{1, false}, {2, true}, {3, false}, {4, true}}));
}

}  // namespace
}  // namespace yoke::detail
