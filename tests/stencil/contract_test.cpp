// What a step promises with default settings: the right answer, or an error.

#include <atomic>
#include <cmath>
#include <thread>

#include <yoke/stencil.hpp>

#include "contract_stages.hpp"
#include "ruled_array.hpp"
#include "simulations/support.hpp"

namespace yoke::test {
namespace {

#define EXPECT_FAILS(statement, words) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, refusal<Error>([&] { statement; }))

class Contract : public OnDevices {
 protected:
  [[nodiscard]] Grid<2> torus() const { return {team(), {70, 90}, {periodic, periodic}}; }
};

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

struct Resumable {
  explicit Resumable(const Grid<2>& grid)
      : u(grid, "u"),
        v(grid.coarsened(), "v"),
        step{add(grid, u, amount + drift, sum), assign(drift, drift / 2 + sum * 1e-7), sample_one_cell(u, traces)},
        rare{add(grid.coarsened(), v, drift, Reduction<double>())} {}

  void run_to(std::int64_t last) {
    while (step.steps_done() < last) {
      step.run(5);
      rare.run(1);
      amount.set(amount.value() / 3);
    }
  }

  Field<double> u;
  Field<double> v;
  Parameter<double> amount{2};
  DeviceScalar<float> drift{0.5F};
  Reduction<double> sum{{.history = true}};
  Traces<double> traces;
  Step step;
  Step rare;
};

TEST_P(Contract, ACheckpointRestoresAllThatDecidesTheRest) {
  Resumable unbroken(torus());
  unbroken.run_to(10);
  save_checkpoint(path("c.h5"), unbroken.step, {.other_steps = {&unbroken.rare}});
  unbroken.run_to(20);

  Resumable resumed(torus());
  load_checkpoint(path("c.h5"), resumed.step, {.other_steps = {&resumed.rare}});
  resumed.run_to(20);
  EXPECT_EQ(checksum(resumed.u), checksum(unbroken.u));
  EXPECT_EQ(checksum(resumed.v), checksum(unbroken.v));
  EXPECT_EQ(resumed.traces.of(0), unbroken.traces.of(0));
  EXPECT_EQ(resumed.sum.history(), unbroken.sum.history());
  EXPECT_EQ(resumed.rare.steps_done(), 4);

  const Grid<2> grid = torus();
  const Field<double> u(grid, "u");
  const Field<double> v(grid.coarsened(), "v");
  Step other{add(grid, u, Parameter<float>(), Reduction<double>())};
  EXPECT_REFUSED(
      load_checkpoint(path("c.h5"), other, {.fields = {u, v}}),
      "as parameter 0 it has \"8 bytes, as operand 1 of + in parameter 2 of a stage on u\", and this run has "
      "\"4 bytes, as parameter 2 of a stage on u\"");
  EXPECT_REFUSED(load_checkpoint(path("c.h5"), other, {.fields = {Field<double>(grid, "u", {mirrored}), v}}),
                 "size and boundaries");
}

TEST_P(Contract, ACheckpointNeverExchangesTwoValues) {
  const Grid<2> grid = torus();
  const Field<double> u(grid, "u");
  const Field<double> w(grid, "w");
  const auto load = [&](const std::vector<Action>& saved, const std::vector<Action>& loaded) {
    save_checkpoint(path("c.h5"), Step(saved), {.overwrite = true});
    Step step(loaded);
    load_checkpoint(path("c.h5"), step);
  };
  const auto check = [&](const Measure& a, const Measure& b) {
    const Action first = divide(grid, u, a);
    const Action second = divide(grid, w, b);
    EXPECT_NO_THROW(load({first, second}, {first, second}));
    EXPECT_REFUSED(load({first, second}, {second, first}), "is of another step");
    EXPECT_REFUSED(load({divide(grid, u, a * 2 + b)}, {divide(grid, u, b + a * 2)}), "is of another step");
  };
  check(Parameter<double>(1), Parameter<double>(2));
  check(DeviceScalar<double>(1), DeviceScalar<double>(2));
  const Action at_u = sample(u, std::vector<Index<2>>{{3, 4}}, Traces<double>());
  const Action at_w = sample(w, std::vector<Index<2>>{{3, 4}}, Traces<double>());
  EXPECT_REFUSED(load({at_u, at_w}, {at_w, at_u}), "is of another step");
}

TEST_P(Contract, ACheckpointDoesNotReplaceAnotherProblems) {
  const Grid<2> grid = torus();
  const Field<double> u(grid, "u");
  Step step{swap_fields(u, u)};
  save_checkpoint(path("c.h5"), step);
  for (const CheckpointOptions& other :
       std::vector<CheckpointOptions>{{.fields = {Field<double>(Grid<2>(team(), {5, 5}), "u")}},
                                      {.fields = {Field<double>(grid, "z")}},
                                      {.fields = {Field<float>(grid, "u")}},
                                      {.settings = {{"dt", 2.0}}}}) {
    EXPECT_REFUSED(save_checkpoint(path("c.h5"), step, other), "or replace it with .overwrite = true");
  }
  EXPECT_NO_THROW(load_checkpoint(path("c.h5"), step));
  EXPECT_NO_THROW(save_checkpoint(path("c.h5"), step, {.settings = {{"dt", 2.0}}, .overwrite = true}));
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

/// Divides by its neighbours, and counts the values that no field has held.
struct Divide {
  std::atomic<int>* strangers;

  YOKE_FUNCTION void operator()(Star<int, 1> u, int divisor, Out<int> next) const {
    const int sum = u(0, 0, 1) + u(0, 0, -1) + u(0, 1, 0) + u(0, -1, 0) + u(1, 0, 0) + u(-1, 0, 0);
    if (sum != 6 * 8 || divisor != 6) ++*strangers;
    next = divisor == 0 ? 0 : sum / divisor;
  }
};

TEST(HostFunctors, MeetOnlyValuesThatTheirFieldsHaveHeld) {
  const std::filesystem::path cache =
      std::filesystem::temp_directory_path() / ("yoke-contract-" + std::to_string(getpid()));
  for (const Split split : {Split::automatic, Split::blocks}) {
    const Grid<3> grid(make_team(devices("cpu/8")), {22, 21, 45}, {periodic, periodic, bounded}, {split});
    Field<int> u(grid, "u");
    Field<int> divisor(grid, "divisor");
    std::atomic<int> strangers = 0;
    Step step({stage(grid.interior(1), Divide{&strangers}, u, divisor, next(u))},
              {.tune = {.mode = Tune::force, .budget_seconds = 0.3, .cache_folder = cache}});
    step.prepare();
    u.fill(8);
    divisor.fill(6);
    step.run(11);
    EXPECT_EQ(step.explain().tuning.source, Tuning::Source::tuned);
    for (const int depth : {2, 3}) {
      step.configure({.depth = depth, .tile = 20, .tune = {.mode = Tune::off}});
      step.run(7);
    }
    EXPECT_EQ(strangers, 0);
  }
  std::filesystem::remove_all(cache);
}

struct CountDown {
  std::atomic<int>* strangers;

  YOKE_FUNCTION void operator()(int left, Out<int> next, Min<int> least) const {
    if (left == 0) ++*strangers;
    next = left - 1;
    least.add(left - 1);
  }
};

TEST(HostFunctors, MeetNoIntegerFromBeyondTheStepThatStopsThem) {
  for (const bool alone : {true, false}) {
    const Grid<2> grid(make_team(devices("cpu/2")), {20, 30});
    Field<int> left(grid, "left");
    const Reduction<int> least;
    std::atomic<int> strangers = 0;
    left.fill(6);
    Step step(std::vector(alone ? 1 : 2, stage(grid.whole(), CountDown{&strangers}, left, next(left), least)));
    EXPECT_EQ(step.run_until(least <= 0).steps, alone ? 6 : 3);
    EXPECT_EQ(strangers, 0);
  }
}

struct Dawdle {
  YOKE_FUNCTION void operator()(Index<2> at, Out<float> u) const {
    if (at[1] == 0 && at[0] % 16 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(25));
    u = 1;
  }
};

TEST(HostFunctors, MayTakeLongerThanTheDeadlineWhileTheyMakeProgress) {
  const Grid<2> grid(make_team(devices("cpu/2")), {2560, 4096});
  const Field<float> u(grid, "u");
  Step step{stage(grid.whole(), Dawdle{}, u)};
  step.prepare();
  const Seconds usual = timeout();
  set_timeout(Seconds(0.7));
  EXPECT_NO_THROW(step.run(1));
  set_timeout(usual);
}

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
