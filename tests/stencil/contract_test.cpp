// What a step promises with default settings: the right answer, or an error.

#include <cmath>

#include "contract.hpp"

namespace yoke::test {
namespace {

TEST_P(Contract, AReadOutsideTheShapeThrowsInThatRunAtAnyDepth) {
  for (const int depth : {0, 1}) {
    const Grid<2> grid(team(), {70, 90});
    const Field<float> u(grid, "u");
    Field<float> where(grid, "where");
    where.fill(grid.face(0, Side::low), 1);  // outside the box, so no read that counts
    where.fill(grid.face(1, Side::high), 1);
    Step corner({peek(grid, u, where, 1, -1)}, {.depth = depth});
    EXPECT_EQ(corner.run(9).steps, 9);
    where.fill(Box<2>{{68, 88}, {69, 89}}, 1);
    EXPECT_REFUSED(corner.run(9), "read field \"u\" at offset (1, -1), outside its declared 2D Star of radius 1");
    EXPECT_REFUSED(Step({peek(grid, u, where, 0, 1000)}, {.depth = depth}).run(4), "field \"u\" at offset (0, 127)");
    EXPECT_EQ(Step({peek(grid, u, where, -1, 0)}, {.depth = depth}).run(4).steps, 4);

    const Grid<3> cube(team(), {30, 9, 11});
    EXPECT_REFUSED(Step({diagonal(cube, Field<float>(cube, "w"))}, {.depth = depth}).run(4),
                   "\"w\" at offset (1, 0, -1)");
  }
}

TEST_P(Contract, AnIntegerParameterIsGivenOnlyWhatItHolds) {
  const Grid<2> grid = torus();
  const Field<double> u(grid, "u");
  const DeviceScalar<double> real(-7);
  Step step{divide(grid, u, real)};
  for (const auto& [value, words] : std::vector<std::pair<double, const char*>>{{1.2e10, "beyond its type's range"},
                                                                                {0x1p31, "beyond its type's range"},
                                                                                {NAN, "was given NaN"},
                                                                                {2.7, "a fraction"}}) {
    real.set(value);
    const char* expected = words;
    EXPECT_FAILS(step.run(1), expected);
  }
  real.set(-7);
  step.run(1);
  EXPECT_EQ(u.at<2>({0, 0}), -120);
  EXPECT_FAILS(Step{divide(grid, u, real / 2)}.run(1), "a fraction");

  const DeviceScalar<int> whole(2'000'000'000);
  EXPECT_FAILS((Step{assign(whole, whole + whole), divide(grid, u, whole)}.run(1)), "beyond its type's range");
  EXPECT_FAILS((Step{assign(whole, real * NAN), divide(grid, u, whole)}.run(1)), "was given NaN");
  Step{assign(whole, real / 2), divide(grid, u, whole)}.run(1);
  EXPECT_EQ(u.at<2>({0, 0}), -280);

  constexpr std::int64_t odd = (std::int64_t{1} << 53) + 1;
  EXPECT_REFUSED(Step{divide(grid, u, Parameter<std::int64_t>(odd))}.run(1),
                 "would round the integer 9007199254740993");
  EXPECT_REFUSED((void)(real + odd), "would round the integer");
}

TEST_P(Contract, ATestsOwnParameterIsGuardedToo) {
  const Grid<2> grid = torus();
  const Reduction<double> sum;
  const Parameter<double> limit(1e6);
  Step step{add(grid, Field<double>(grid, "u"), 1, sum)};
  EXPECT_REFUSED(step.run_until(sum >= limit, {.on_step = [&](std::int64_t) { limit.set(3); }}),
                 "a Parameter cannot be used from a callback");
  EXPECT_NO_THROW(limit.set(3));
}

TEST_P(Contract, CallbacksCannotUseWhatTheDevicesAreUsing) {
  const Grid<2> grid = torus();
  Field<double> u(grid, "u");
  Field<double> other(grid, "other");
  const Parameter<double> amount(1);
  const DeviceScalar<double> scale(1);
  const Reduction<double> sum;
  const Traces<double> traces;
  Step step{add(grid, u, amount * scale, sum), sample_one_cell(u, traces)};
  const auto during_a_run = [&](const std::function<void()>& call) {
    return refusal([&] { step.run(3, {.on_step = [&](std::int64_t) { call(); }}); });
  };
  for (const std::function<void()>& call : std::vector<std::function<void()>>{
           [&] { (void)u.at<2>({0, 0}); }, [&] { u.fill(0); }, [&] { (void)u.local(); }, [&] { u.save(path("u.npy")); },
           [&] { save_checkpoint(path("c.h5"), step); }, [&] { amount.set(2); }, [&] { scale.set(2); },
           [&] { step.run(1); }, [&] { Step{add(grid, u, 1, Reduction<double>())}.run(1); },
           [&] { step.set_steps_done(0); }, [&] { step.configure({}); }}) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "cannot be used from a callback of a run", during_a_run(call));
  }
  EXPECT_FALSE(std::filesystem::exists(path("u.npy")) || std::filesystem::exists(path("c.h5")));

  u.fill(0);
  traces.clear();
  step.set_steps_done(0);
  step.run(20, {.on_step = [&](std::int64_t number) {
             EXPECT_EQ(step.steps_done(), number + 1);
             EXPECT_EQ(traces.of(0).back(), number + 1);
             EXPECT_EQ(sum.value(), 21 * 70 * 90 * (number + 1));
             other.fill(1);
           }});
}

TEST_P(Contract, AnInnerLoopThatCannotFinishThrows) {
  const Grid<2> grid = torus();
  const Field<double> u(grid, "u");
  const Reduction<double> sum;
  EXPECT_FAILS(Step{repeat_until(sum < 0, {add(grid, u, 1, sum)}, 30)}.run(2),
               "has not passed after 30 times, in step 0");
  EXPECT_EQ(u.at<2>({0, 0}), 30);
  EXPECT_FAILS((Step{add(grid, u, 1, sum), repeat_until(sum < 0, {add(grid, u, sum * sum, sum)})}.run(2)),
               "the tested value is inf in a repeat_until");
}

TEST_P(Contract, ALongLoopOfAFixedCountTurnsThatOften) {
  const Grid<2> grid(team(), {3, 4});
  const Field<double> u(grid, "u");
  Step{repeat(2, {repeat(2100, {add(grid, u, 1, Reduction<double>())})}),
       repeat(0, {add(grid, u, 1, Reduction<double>())})}
      .run(1);
  EXPECT_EQ(u.at<2>({2, 3}), 4200);
}

INSTANTIATE_TEST_SUITE_P(, Contract, testing::Values("cpu", "cpu/3", "gpu:0", "gpu:0/3"), OnDevices::name_of);

TEST(Handles, ThatWereMovedFromThrow) {
  Grid<2> grid(make_team(devices("cpu")), {4, 4});
  Field<double> u(grid, "u");
  Reduction<double> sum;
  Parameter<double> amount;
  Traces<double> traces;
  Step step{add(grid, u, 1, sum)};
  const auto taken =
      std::tuple(std::move(grid), std::move(u), std::move(sum), std::move(amount), std::move(traces), std::move(step));
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_REFUSED((void)grid.whole(), "Grid");
  EXPECT_REFUSED(u.fill(1), "Field");
  EXPECT_REFUSED(u.save("u.npy"), "Field");
  EXPECT_REFUSED((void)sum.value(), "Reduction");
  EXPECT_REFUSED(amount.set(1), "Parameter");
  EXPECT_REFUSED((void)traces.steps(), "Traces");
  EXPECT_REFUSED(step.run(1), "Step");
  EXPECT_REFUSED((void)step.explain(), "Step");
  // NOLINTEND(bugprone-use-after-move)
}

}  // namespace
}  // namespace yoke::test
