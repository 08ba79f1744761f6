// The stencil API as the guide shows it, and what it says when it is misused.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include <yoke/stencil.hpp>

#include "simulations/samples.hpp"
#include "simulations/support.hpp"

namespace yoke::test {
namespace {

using Samples = OnDevices;

TEST_P(Samples, EachSideHasItsOwnCondition) {
  constexpr int n = 37;
  std::vector<double> u(n + 1);
  for (int x = 0; x < n; ++x) u[x + 1] = x * x;
  for (int step = 0; step < 50; ++step) {
    u.front() = u[1];
    u.back() = 0.5 * step;
    const std::vector<double> old = u;
    for (int x = 1; x < n; ++x) u[x] = old[x] + 0.25 * (old[x - 1] - 2 * old[x] + old[x + 1]);
  }
  EXPECT_EQ(samples::rod(team(), n), std::vector(u.begin() + 1, u.end()));
}

TEST_P(Samples, AReductionSetsTheNextTimeStep) {
  constexpr int n = 101;
  std::mt19937 random(1);
  std::vector<float> density(n);
  std::vector<float> velocity(n);
  for (float& value : density) value = 1 + static_cast<float>(random() % 1000) / 1000;
  for (float& value : velocity) value = 2 + static_cast<float>(random() % 1000) / 1000;
  const samples::Flow flow = samples::advection(team(), density, velocity);

  double time = 0;
  for (float dt = 0.01F; time < 2; dt = 0.5F / std::ranges::max(velocity)) {
    const std::vector<float> old = density;
    for (int x = 0, left = n - 1; x < n; left = x++)
      density[x] -= dt * (old[x] * velocity[x] - old[left] * velocity[left]);
    time += dt;
  }
  EXPECT_EQ(flow.density, density);
  EXPECT_EQ(flow.time, time);
  EXPECT_EQ(flow.mass, std::accumulate(density.begin(), density.end(), 0.0));  // so few floats add up exactly
  EXPECT_EQ(flow.fastest, std::ranges::max(velocity));
}

// A cosine between rigid walls is a mode of the scheme, whose amplitude follows a recurrence of two numbers.
TEST_P(Samples, SoundKeepsItsMode) {
  const Grid<2> grid(team(), {12, 20});
  std::vector<double> mode;
  for (int y = 0; y < 12; ++y) {
    for (int x = 0; x < 20; ++x)
      mode.push_back(std::cos(std::numbers::pi * (y + 0.5) / 12) * std::cos(3 * std::numbers::pi * (x + 0.5) / 20));
  }
  const double stiffness = 4 - 2 * std::cos(std::numbers::pi / 12) - 2 * std::cos(3 * std::numbers::pi / 20);
  double amplitude = 1;
  double rate = 0;
  for (int step = 0; step < 30; ++step) amplitude += rate -= 0.25 * stiffness * amplitude;
  const std::vector<double> pressure = samples::sound(grid, mode, 30);
  for (std::size_t cell = 0; cell < mode.size(); ++cell) ASSERT_NEAR(pressure[cell], amplitude * mode[cell], 1e-13);
}

TEST_P(Samples, MultigridTakesNoMoreCyclesOnAFinerGrid) {
  for (const int n : {16, 128}) {
    const Grid<2> grid(team(), {n, n});
    const auto exact = [n](Index<2> at) {
      const auto sine = [n](std::int64_t index) {
        return std::sin(std::numbers::pi * (static_cast<double>(index) + 0.5) / n);
      };
      return sine(at[0]) * sine(at[1]);
    };
    const Field<double> u(grid, "u", {odd_mirrored});
    Field<double> f(grid, "f");
    f.fill(grid.whole(), [&](Index<2> at) { return (4 - 4 * std::cos(std::numbers::pi / n)) * exact(at); });
    EXPECT_LE(samples::multigrid(grid, u, f), 14) << n;
    EXPECT_NEAR(u.at<2>({n / 3, n / 2}), exact({n / 3, n / 2}), 1e-7);
  }
}

TEST_P(Samples, StructsAreCellsInStagesAndInFiles) {
  const Grid<2> grid(team(), {9, 13});
  Field<samples::Particle> particles(grid, "particles");
  particles.fill(grid.whole(), [](Index<2> at) {
    return samples::Particle{static_cast<float>(at[0] + 1) / 4, static_cast<float>(at[1]), 7};
  });
  const Reduction<std::int64_t> light;
  const Reduction<double> least;
  Step{samples::damping(grid, particles, light, least)}.run(3);
  EXPECT_EQ(light.value(), 3 * 13);
  EXPECT_EQ(least.value(), 0.25);

  for (const std::string name : {"cells.npy", "cells.h5"}) {
    particles.save(path(name));
    Field<samples::Particle> loaded(grid, "loaded");
    loaded.load(path(name));
    int position = 0;
    for (const samples::Particle& cell : loaded.gather(grid.whole())) {
      const int row = position / 13;
      const int x = position++ % 13;
      EXPECT_TRUE(cell.mass == (row + 1) / 4.0 && cell.momentum == (x < 4 ? x / 8.0 : x) && cell.hits == 10)
          << position;
    }
  }
}

TEST_P(Samples, ACellThatIsNotAssignedKeepsItsValueAndAViewRefreshesHalos) {
  constexpr int n = 50;
  const Grid<1> grid(team(), {n});
  std::vector<double> expected(n);
  for (int x = 0; x < n; ++x) expected[x] = x * x % 17;
  Field<double> u(grid, "u");
  u.write<1>(grid.whole(), expected);
  Step step = samples::red_black(grid, u);
  for (int round = 0; round < 3; ++round) {
    step.run(1);
    samples::double_in_place(u, team());
    for (const int first : {2, 1}) {
      for (int x = first; x < n - 1; x += 2) expected[x] = 0.5 * (expected[x - 1] + expected[x + 1]);
    }
    for (double& value : expected) value *= 2;
  }
  EXPECT_EQ(u.gather(grid.whole()), expected);
}

TEST_P(Samples, LocalViewsCoverEachCellOnce) {
  for (const Index<3>& size : {Index<3>{11, 7, 13}, Index<3>{1, 1, 2}}) {  // on the second, a device idles
    const Grid<3> grid(team(), size, {}, {.split = Split::blocks});
    std::vector<double> cells(grid.whole().cells());
    std::iota(cells.begin(), cells.end(), 1);
    Field<double> u(grid, "u");
    u.write<3>(grid.whole(), cells);
    samples::double_in_place(u, team());
    for (double& value : cells) value *= 2;
    EXPECT_EQ(u.gather(grid.whole()), cells);
  }
}

INSTANTIATE_TEST_SUITE_P(, Samples, testing::Values("cpu", "cpu/3", "gpu:0", "gpu:0/3"), OnDevices::name_of);

/// Reads at the offset that it is given, whatever it has declared.
struct Peek {
  int dz, dy, dx;

  YOKE_FUNCTION void operator()(Star<float, 1> u, Out<float> out, Sum<double> sum) const {
    out = u(dz, dy, dx);
    sum.add(u(0));
  }
};

struct Both {
  YOKE_FUNCTION void operator()(float /*weight*/, Out<float> first, Out<float> second, Max<double> most) const {
    first = 1;
    second = 2;
    most.add(2);
  }
};

class Misuse : public testing::Test {
 public:
  Team team = make_team(devices("cpu/2"));
  Grid<2> grid{team, {6, 8}};
  Field<float> u{grid, "u"};
  Field<float> v{grid, "v"};
  Reduction<double> sum;

  [[nodiscard]] Action peek(const Peek& functor = {}) const { return stage(grid.interior(1), functor, u, v, sum); }
};

TEST_F(Misuse, TheCheckedModeAlsoNamesTheFieldAndTheOffset) {
  const auto checked = [](const Action& action) { Step({action}, {.checked = true}).run(1); };
  EXPECT_NO_THROW(checked(peek({0, -1, 0})));
  EXPECT_REFUSED(checked(peek({0, 1, -1})),
                 "read field \"u\" at offset (1, -1), outside its declared 2D Star of radius 1");
  EXPECT_REFUSED(checked(peek({0, 0, 2})), "field \"u\" at offset (0, 2)");
  EXPECT_REFUSED(checked(peek({1, 0, 0})), "field \"u\" at offset (1, 0, 0)");
}

TEST_F(Misuse, OfAGrid) {
  EXPECT_REFUSED(Grid<2>(team, {0, 4}), "a grid of size (0, 4) has no cells");
  EXPECT_REFUSED(Grid<1>(team, {4}, {ghost_cells(-1)}), "axis 0 cannot have -1 ghost cells");
  EXPECT_REFUSED(Grid<2>(team, {1 << 30, 1 << 30}), "more than 2^50 cells");
  EXPECT_REFUSED(Grid<3>(team, {1 << 30, 1 << 30, 1 << 30}), "the grid");
  EXPECT_REFUSED((void)grid.face(2, Side::low), "a 2D grid has no axis 2");
  EXPECT_REFUSED(Grid<1>(team, {8}, {}, {.weights = {1}}), "1 weights were given for 2 devices");
  EXPECT_REFUSED(Grid<1>(team, {8}, {}, {.weights = {1, 0}}), "a weight is 0");
  EXPECT_REFUSED(Grid<2>(team, {8, 8}, {}, {Split::blocks, {1, 2}}), "weights need slabs");
}

TEST_F(Misuse, OfAField) {
  EXPECT_REFUSED(u.fill(Box<1>{{0}, {2}}, 1), "field \"u\" was given 1D indices, but the grid is 2D");
  EXPECT_REFUSED((void)u.at<2>({6, 0}), "field \"u\" was given the cells [6:7, 0:1], but the grid has only [0:6, 0:8]");
  EXPECT_REFUSED(u.write<2>(grid.whole(), std::vector<float>(5)), "has 48 cells, but the array has 5");
  EXPECT_REFUSED((void)u.local(2), "field \"u\" has no local device 2: this process has 2");
  EXPECT_REFUSED(u.load("/nonexistent/u.npy"), "/nonexistent/u.npy");
  EXPECT_REFUSED(u.save("/nonexistent/u.npy"), "cannot write /nonexistent/u.npy");
  Field<float> huge(Grid<2>(team, {1 << 24, 1 << 24}), "huge");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "free", refusal<OutOfMemory>([&] { huge.fill(1); }));
}

TEST_F(Misuse, OfAProfile) {
  const std::vector<float> eight(8);
  EXPECT_REFUSED((Profile<float, 0>(grid, eight)), "a profile along axis 0 needs 6 values, but has 8");
  EXPECT_REFUSED((Profile<float, 2>(grid, eight)), "a 2D grid has no axis 2");
  const Profile<float, 1> foreign(Grid<2>(team, {6, 8}), eight);
  EXPECT_REFUSED(Step({stage(grid.whole(), Both{}, foreign, u, v, sum)}), "profile is of another grid");
}

TEST_F(Misuse, InMakingAStep) {
  const Parameter<float> weight;
  const Field<float> foreign(Grid<2>(team, {6, 8}), "w");
  EXPECT_REFUSED(Step(std::vector<Action>{}), "a step needs an action with at least one field");
  EXPECT_REFUSED(Step({swap_fields(u, foreign)}), "fields \"u\" and \"w\" are on different grids");
  EXPECT_REFUSED(
      Step({stage(grid.whole(), Peek{}, u, v, sum)}),
      "reads field \"u\" up to 1 beyond the low end of bounded axis 0; use a smaller box such as interior(1)");
  EXPECT_REFUSED(Step({stage(grid.interior(1), Peek{}, u, u, sum)}), "while it reads its neighbours; write to next(u)");
  EXPECT_REFUSED(Step({stage(grid.whole(), Both{}, weight, u, u, sum)}), "a stage writes field \"u\" twice");
  EXPECT_REFUSED(Step({stage(grid.slice(0, 6), Both{}, weight, u, v, sum)}), "a stage was given the cells [6:7, 0:8]");
  EXPECT_REFUSED(Step({peek(), stage(grid.whole(), Both{}, weight, u, v, sum)}), "feeds one Reduction in two ways");
  const std::vector<Index<2>> outside{{0, -1}};
  EXPECT_REFUSED(Step({inject(u, outside, [](std::int64_t, std::size_t) { return 1.0F; })}),
                 "inject was given the cells");
  EXPECT_REFUSED(Step({sample(u, outside, Traces<float>())}), "sample was given the cells");
}

TEST_F(Misuse, InRunningAStep) {
  Step step{peek()};
  EXPECT_REFUSED(step.run(-1), "a step cannot run -1 times");
  EXPECT_REFUSED(step.set_steps_done(-1), "cannot have been done -1 times");
  EXPECT_REFUSED(step.run_until(Reduction<double>() <= 1), "a Reduction that no stage of this step feeds");
  EXPECT_REFUSED(Step({peek()}, {.depth = -1}).run(1), "a depth must be positive, not -1");
  EXPECT_REFUSED(Step({peek()}, {.model = "magic"}).run(1), "magic");
  EXPECT_REFUSED(Step({peek()}, {.model = "single_gpu"}).run(1), "this team has 2");
  {
    const LocalView<float> view = u.local();
    EXPECT_REFUSED(step.run(1), "field \"u\" still has a local view");
  }
  EXPECT_EQ(step.run(1).steps, 1);

  u.fill(NAN);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "nan after 2 steps", refusal<Error>([&] { step.run_until(sum <= 1); }));
}

TEST_F(Misuse, OnAGpuOfWhatRunsOnlyOnTheHost) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  const Grid<2> on_gpu(make_team(devices("gpu:0")), {6, 8});
  const Field<float> a(on_gpu, "a");
  const Action action = stage(on_gpu.interior(1), Peek{}, a, next(a), sum);
  EXPECT_REFUSED(Step({action}).run(1),
                 "compiled without " + on_gpu.team().local_devices().front().info().kernel_compiler);
  EXPECT_REFUSED(Step({action}, {.checked = true}).run(1), "the checked mode runs on cpu and sim devices");
  EXPECT_REFUSED(Step({sample(a, std::vector<Index<2>>{{0, 0}}, Traces<float>())}).run(1), "its file with nvcc");
}

}  // namespace
}  // namespace yoke::test
