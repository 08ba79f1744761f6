// What a functor may rely on when a CPU runs it.

#include <atomic>
#include <filesystem>
#include <thread>

#include <gtest/gtest.h>
#include <unistd.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/stencil.hpp>

namespace yoke::test {
namespace {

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

}  // namespace
}  // namespace yoke::test
