// Sums and counts are right at any size and in any number of terms, or else an error.

#include <algorithm>
#include <cmath>

#include "contract.hpp"
#include "ruled_array.hpp"

namespace yoke::test {
namespace {

TEST_P(Contract, SquaresOfFloatsAreRightWhereverADoubleHoldsThem) {
  for (const float value : {1e19F, 3e-23F, 1e-25F, 0.0F, 0.7F}) {
    for (const bool history : {false, true}) {
      const Grid<2> grid = torus();
      Field<float> u(grid, "u");
      u.fill(value);
      const double expected = 70 * 90 * (static_cast<double>(value) * value);
      const Reduction<double> sum({.history = history});
      for (const Action& action : {squares(grid, u, sum), squares_in_place(grid, u, sum)}) {
        Step step{action};
        EXPECT_EQ(step.run(230).steps, 230);
        EXPECT_NEAR(sum.value(), expected, 1e-6 * expected) << value;
        EXPECT_EQ(step.run_until(sum < expected / 2, {.max_steps = 40}).steps, 40);
      }
      EXPECT_EQ(sum.history().size(), history ? 540 : 0);
      for (const double each : sum.history()) ASSERT_NEAR(each, expected, 1e-6 * expected) << value;
    }
  }
}

TEST_P(Contract, ACellMayCountPastWhatAFloatHolds) {
  const Grid<2> grid = torus();
  Field<int> times(grid, "times");
  constexpr int many = (1 << 24) + 101;
  times.fill(11);
  times.fill(Box<2>{{40, 50}, {41, 51}}, many);
  const Reduction<std::int64_t> count;
  Step{count_up(grid, times, count)}.run(1);
  EXPECT_EQ(count.value(), 11 * (70 * 90 - 1) + many);
}

TEST_P(Contract, AFusedCellMayAddThousandsOfTerms) {
  const Grid<2> grid(team(), {24, 96}, {periodic, periodic});
  const std::int64_t terms = grid.whole().cells() * repeats;
  Field<float> u(grid, "u");
  u.fill(0.7F);
  const double squares = static_cast<double>(0.7F) * 0.7F * static_cast<double>(terms);
  for (const int stages : {1, 2}) {
    const Reduction<std::int64_t> positive({.history = true});
    const Reduction<double> sum({.history = true});
    std::vector<Action> actions{repeat_terms(grid, u, positive, sum)};
    if (stages == 2) actions.push_back(peek(grid, u, Field<float>(grid, "coefficient"), 0, 0));
    Step step(actions, {.depth = 2});
    step.run(4);
    EXPECT_EQ(step.explain().depth, 2) << stages;
    EXPECT_EQ(positive.history(), std::vector(4, terms)) << stages;
    for (const double each : sum.history()) EXPECT_NEAR(each, squares, 1e-6 * squares) << stages;
  }
}

TEST_P(Contract, ARunThatTakesAPassAgainEndsOnTheSameCells) {
  const Grid<2> grid = torus();
  Field<float> u(grid, "u");
  u.fill(grid.whole(), [](Index<2> at) { return 1e-25F * static_cast<float>(at[1]); });
  const Reduction<double> sum;
  Step{squares(grid, u, sum)}.run(37);
  EXPECT_EQ(u.at<2>({5, 0}), 1e-25F * 37);
}

TEST_P(Contract, IntegersAreExactOrAnError) {
  const Grid<2> grid = torus();
  Field<std::int64_t> u(grid, "u");
  const auto sum_of = [&](std::int64_t first, std::int64_t second, bool exact) {
    u.fill(Box<2>{{0, 0}, {1, 1}}, first);
    u.fill(Box<2>{{69, 89}, {70, 90}}, second);
    const Reduction<std::int64_t> sum({.exact = exact});
    Step{integers(grid, u, sum, Reduction<std::int64_t>())}.run(2);
    return sum.value();
  };
  constexpr std::int64_t limit = std::int64_t{1} << 53;
  EXPECT_EQ(sum_of(limit - 2, 1, false), limit - 1);
  EXPECT_FAILS(sum_of(limit, 1, false), "has reached 2^53");
  EXPECT_FAILS(sum_of(limit, 1, true), "has reached 2^53");
  EXPECT_FAILS(sum_of(64 * limit + 1, -64 * limit, false), "{.exact = true} for a sum whose terms cancel");
  EXPECT_EQ(sum_of(64 * limit + 1, -64 * limit, true), 1);
  EXPECT_FAILS(sum_of(INT64_MAX, -INT64_MAX, true), "has reached 2^53");  // the maximum

  const DeviceScalar<std::int8_t> small(100);
  const Field<double> v(grid, "v");
  EXPECT_FAILS((Step{add(grid, v, 0, Reduction<double>()), assign(small, small * 2)}.run(1)),
               "beyond its type's range");
  const DeviceScalar<std::int64_t> large(limit / 2);
  EXPECT_FAILS((Step{add(grid, v, 0, Reduction<double>()), assign(large, large * 2 + 1)}.run(1)), "has reached 2^53");
  EXPECT_REFUSED(large.set(limit + 1), "holds integers below 2^53");
}

TEST_P(Contract, SquaresOfIntegersAreExactOrAnError) {
  const Grid<2> grid = torus();
  Field<std::int64_t> u(grid, "u");
  constexpr std::int64_t taken = 2'000'000'000'000'000;
  u.fill(Box<2>{{69, 89}, {70, 90}}, -taken);
  const auto sum_of = [&](std::int64_t root, bool exact) {
    u.fill(Box<2>{{0, 0}, {1, 1}}, root);
    const Reduction<std::int64_t> sum({.exact = exact});
    Step{integer_squares(grid, u, sum)}.run(1);
    return sum.value();
  };
  constexpr std::int64_t large = 100'000'001;  // its square is odd, and beyond 2^53
  EXPECT_EQ(sum_of(5, false), 25 - taken);
  EXPECT_FAILS(sum_of(large, false), "has reached 2^53");
  EXPECT_EQ(sum_of(large, true), large * large - taken);
}

TEST_P(Contract, AnExactSumKeepsWhatIsLeftOfTermsOfEverySize) {
  const Grid<2> grid = torus();
  Dice dice(3);
  for (const int spread : {0, 60, 200, 900}) {
    std::vector<double> cells(grid.whole().cells());
    for (std::size_t cell = 0; cell + 2 < cells.size(); cell += 2) {
      cells[cell] = std::ldexp(dice.real(), dice.between(-spread, spread));
      cells[cell + 1] = -cells[cell];
    }
    cells.back() = 0x3p-1070;
    std::ranges::shuffle(cells, std::mt19937(spread));
    Field<double> u(grid, "u");
    u.write<2>(grid.whole(), cells);
    const Reduction<double> sum({.exact = true});
    Step{add(grid, u, 0, sum)}.run(1);
    EXPECT_EQ(sum.value(), 21 * 0x3p-1070) << spread;
  }
}

TEST_P(Contract, AnExactSumCarriesWhatThreadsAddAtOnce) {
  const Grid<2> grid(team(), {24, 96}, {periodic, periodic});
  Field<float> u(grid, "u");
  u.fill(0.7F);
  const Reduction<double> sum({.exact = true});
  Step{repeat_terms(grid, u, Reduction<std::int64_t>(), sum)}.run(1);
  EXPECT_EQ(sum.value(), static_cast<double>(0.7F) * 0.7F * (24 * 96 * repeats));
}

TEST_P(Contract, AFormulaReadsOnlyValuesThatNoSplitChanges) {
  const Grid<2> grid = torus();
  const Field<double> u(grid, "u");
  const Reduction<double> first;
  const Reduction<double> second;
  Step start{squares(grid, Field<float>(grid, "v"), first)};
  start.run(1);
  Step later{add(grid, u, first * 1e-9, second)};
  EXPECT_REFUSED(later.run(1), "an earlier run did not take exactly");
  start.run(1);  // now that something reads it
  EXPECT_EQ(later.run(1).steps, 1);
  EXPECT_REFUSED(Step{add(grid, u, Reduction<double>() + 1, second)}.run(1), "a Reduction that no step has fed yet");
}

}  // namespace
}  // namespace yoke::test
