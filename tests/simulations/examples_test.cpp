// The examples against the figures that their originals give, run on a CPU without contraction.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include <yoke/stencil/checkpoint.hpp>

#include "fdtd/fdtd.hpp"
#include "fzj_jacobi/fzj_jacobi.hpp"
#include "gray_scott/gray_scott.hpp"
#include "himeno/himeno.hpp"
#include "life/life.hpp"
#include "simulations/support.hpp"
#include "wave/wave.hpp"

namespace yoke::test {
namespace {

struct Figures {
  std::uint64_t ck = 0;  ///< the sum of (n + 1) times the bits of cell n
  double l2 = 0;
  double sum = 0;
  double largest = 0;  ///< in magnitude
};

template <class T>
Figures figures_of(const std::vector<T>& cells) {
  Figures figures;
  std::uint64_t position = 0;
  for (const T cell : cells) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &cell, sizeof cell);
    figures.ck += ++position * bits;
    figures.l2 += static_cast<double>(cell) * cell;
    figures.sum += cell;
    figures.largest = std::max<double>(figures.largest, std::abs(cell));
  }
  figures.l2 = std::sqrt(figures.l2);
  return figures;
}

template <class T, int N>
Figures expect_figures(const Field<T>& field, const Grid<N>& grid, std::uint64_t ck, double l2) {
  const Figures figures = figures_of(field.gather(grid.whole()));
  EXPECT_EQ(figures.ck, ck) << field.name();
  EXPECT_NEAR(figures.l2, l2, 1e-11 * l2) << field.name();
  return figures;
}

using Examples = OnDevices;

TEST_P(Examples, FzjJacobiStopsAtSweep376AndGoesOn) {
  examples::FzjJacobi jacobi(team(), {382, 512});
  jacobi.start();
  const RunResult run = jacobi.step.run_until(root(jacobi.change) <= 0.05);
  EXPECT_TRUE(run.converged);
  EXPECT_EQ(run.steps, 376);
  jacobi.step.run(1000 - 376);

  const std::vector<double> squares = jacobi.change.history();
  ASSERT_EQ(squares.size(), 1000);
  for (const auto& [sweep, norm] : {std::pair{1, 4.89259639},
                                    {2, 2.7347478},
                                    {101, 0.136367789},
                                    {375, 0.0500131703},
                                    {376, 0.0499099835},
                                    {1000, 0.0229710481}}) {
    EXPECT_NEAR(std::sqrt(squares[sweep - 1]), norm, 1e-6 * norm) << "sweep " << sweep;
  }
  expect_figures(jacobi.a, jacobi.grid, 0x77c8e55bbf7f596a, 63.8266593523);
  EXPECT_EQ(jacobi.a.at<2>({95, 10}), 0.642108381F);
  EXPECT_EQ(jacobi.a.at<2>({0, 1}), 0.0108672231F);
  EXPECT_EQ(jacobi.a.at<2>({381, 500}), -0.00520696118F);
}

/// Runs with exact sums in its last sweep, which a run with a stopping test has.
double strict_gosa(examples::Himeno& himeno, int sweeps) {
  himeno.step.run_until(himeno.gosa < 0, {.max_steps = sweeps});
  return himeno.gosa.value();
}

TEST_P(Examples, HimenoOfSizeS) {
  examples::Himeno himeno(team(), {64, 64, 128});
  himeno.start();
  EXPECT_NEAR(strict_gosa(himeno, 3) / 3.296793931e-3, 1, 1e-8);
  expect_figures(himeno.p, himeno.grid, 0xd79dcacfa715aa46, 327.753508549);
  EXPECT_EQ(himeno.p.at<3>({32, 32, 64}), 0.258201063F);

  himeno.step.run(96);
  EXPECT_NEAR(strict_gosa(himeno, 1) / 2.147504499e-3, 1, 1e-8);
  expect_figures(himeno.p, himeno.grid, 0xd856cef9216e7003, 330.313284758);
  EXPECT_EQ(himeno.p.at<3>({32, 32, 64}), 0.264718831F);
}

TEST_P(Examples, HimenoOfOtherSizes) {
  for (const auto& [side, gosa] : {std::pair{32, 6.229796e-3}, {128, 1.693459e-3}}) {
    if (side == 128 && team().size() != 3) continue;  // it takes 250 MB
    examples::Himeno himeno(team(), {side, side, 2 * side});
    himeno.start();
    himeno.step.run(3);
    EXPECT_NEAR(himeno.gosa.value() / gosa, 1, 1e-6);
  }
}

TEST_P(Examples, HimenoWithDiagonals) {
  examples::Himeno himeno(team(), {33, 29, 47});
  const auto fill = [&](Field<float>& field, auto value) {
    field.fill(himeno.grid.whole(), [&](Index<3> at) { return static_cast<float>(value(at[0], at[1], at[2])); });
  };
  fill(himeno.p, [](int i, int j, int k) { return (7 * i * j + 3 * j * k + 5 * k * i + i) % 64 / 64.0; });
  for (int l = 0; l < 3; ++l) {
    fill(himeno.a[l], [l](int i, int j, int k) { return 1 - (i + j + k + l) % 3 / 16.0; });
    fill(himeno.b[l], [l](int i, int j, int k) { return (1 + (i + 2 * j + 3 * k + l) % 4) / 32.0; });
    fill(himeno.c[l], [l](int i, int j, int k) { return 1 - (i + 2 * j + k + l) % 5 / 32.0; });
  }
  fill(himeno.source, [](int i, int j, int k) { return (i + j + 2 * k) % 7 / 64.0; });
  fill(himeno.mask, [](int i, int j, int k) { return (i + 3 * j + 5 * k) % 11 != 0; });
  himeno.a[3].fill(1.0F / 6);

  EXPECT_NEAR(strict_gosa(himeno, 20) / 9.667911617e-2, 1, 1e-8);
  expect_figures(himeno.p, himeno.grid, 0x0ea7c86219b64ea9, 89.6817145988);
  EXPECT_EQ(himeno.p.at<3>({16, 14, 23}), 0.418799341F);
  EXPECT_EQ(himeno.p.at<3>({1, 1, 1}), 0.176564381F);
}

TEST_P(Examples, FdtdOfSizeMedium) {
  examples::Fdtd fdtd(team(), {200, 240});
  fdtd.start();
  fdtd.step.run(100);
  expect_figures(fdtd.ex, fdtd.grid, 0x35c0c3e417c9a8af, 10956.0314280633);
  expect_figures(fdtd.ey, fdtd.grid, 0x93654e83fed11543, 9656.84621470985);
  expect_figures(fdtd.hz, fdtd.grid, 0x34932c81bc9ebd63, 14876.626929433);
  EXPECT_DOUBLE_EQ(fdtd.ex.at<2>({1, 1}), 0.09610882830334669);
  EXPECT_DOUBLE_EQ(fdtd.ey.at<2>({1, 1}), 97.4446888616401);
  EXPECT_DOUBLE_EQ(fdtd.hz.at<2>({1, 1}), 107.3219951958958);
  EXPECT_DOUBLE_EQ(fdtd.ex.at<2>({100, 120}), 42.71874999999996);
  EXPECT_DOUBLE_EQ(fdtd.ey.at<2>({100, 120}), 28.74583333333333);
  EXPECT_DOUBLE_EQ(fdtd.hz.at<2>({100, 120}), -9.083333333333329);
}

TEST_P(Examples, WaveFromAPulse) {
  examples::Wave wave(team(), {64, 72, 80});
  wave.start();
  const Box<3> centre{{32, 18, 20}, {32, 18, 20}};
  for (int s = 5; s >= 1; --s) wave.u.fill(centre.grown({s, s, s}), static_cast<float>(std::pow(10, 5 - s)));
  wave.step.run(100);
  EXPECT_EQ(expect_figures(wave.u, wave.grid, 0x9fc0251f4c794ca0, 400807.733751).largest, 16943.9336F);
  EXPECT_EQ(wave.u.at<3>({32, 18, 20}), 283.352478F);
  EXPECT_EQ(wave.u.at<3>({32, 18, 26}), 12063.5635F);
  EXPECT_EQ(wave.u.at<3>({28, 22, 23}), 9367.15332F);
}

TEST_P(Examples, WaveFromASourceFollowsTheExactSolution) {
  using examples::Wave;
  Wave wave(team(), {64, 72, 80}, {{32, 36, 40}}, {{32, 36, 50}, {20, 40, 37}});
  wave.start();
  wave.step.run(500);
  for (const auto& [receiver, distance, peak, peak_step] :
       {std::tuple{0, 500.0, 1.58640309e-4, 354}, {1, 650.0, 1.22230878e-4, 404}}) {
    const std::vector<float> trace = wave.traces.of(receiver);
    ASSERT_EQ(trace.size(), 500);
    EXPECT_NEAR(std::ranges::max(trace) / peak, 1, 2e-5);
    EXPECT_EQ(std::ranges::max_element(trace) - trace.begin() + 1, peak_step);
    double worst = 0;
    for (int n = 0; n < 500; ++n) {
      const double exact =
          Wave::wavelet(Wave::dt * (n + 1) - distance / Wave::speed) / (4 * std::numbers::pi * distance);
      worst = std::max(worst, std::abs(trace[n] - exact));
    }
    EXPECT_NEAR(worst / peak, receiver == 0 ? 0.0066 : 0.0078, 0.0001);
  }
}

constexpr std::uint64_t gray_scott_u = 0xbbf277188f56658b;
constexpr std::uint64_t gray_scott_v = 0xd26b53dc49db006a;

TEST_P(Examples, GrayScottRestartedFromAnotherDeviceCount) {
  examples::GrayScott model(team(), {48, 48, 48});
  on_first_rank([&] {
    examples::GrayScott first(make_team(devices("cpu/5")), {48, 48, 48});
    first.start();
    first.step.run(77);
    save_checkpoint(path("77.h5"), first.step);
  });
  load_checkpoint(path("77.h5"), model.step);
  model.step.run(200 - model.step.steps_done());

  EXPECT_NEAR(expect_figures(model.u, model.grid, gray_scott_u, 319.324157898766).sum, 105040.151731758, 1e-6);
  const Figures v = expect_figures(model.v, model.grid, gray_scott_v, 14.3838280015721);
  EXPECT_NEAR(v.sum, 1093.12007213499, 1e-8);
  EXPECT_NEAR(v.largest, 0.385988554, 1e-9);
  EXPECT_DOUBLE_EQ(model.u.at<3>({24, 24, 24}), 0.9537133969926761);
  EXPECT_DOUBLE_EQ(model.u.at<3>({24, 24, 10}), 0.9834987799963189);
}

// The start is symmetric, so unless it is moved, clamping would pass for wrapping.
TEST_P(Examples, GrayScottShiftedAcrossItsBoundaries) {
  examples::GrayScott model(team(), {48, 48, 48});
  const auto shift = [&](const Index<3>& by) {
    for (Field<double> field : {model.u, model.v}) {
      const std::vector<double> cells = field.gather(model.grid.whole());
      field.fill(model.grid.whole(), [&](Index<3> at) {
        const Index<3> from = at - by + Index<3>{48, 48, 48};
        return cells[(from[0] % 48 * 48 + from[1] % 48) * 48 + from[2] % 48];
      });
    }
  };
  model.start();
  shift({20, 7, 29});
  model.step.run(200);
  shift({-20, -7, -29});
  expect_figures(model.u, model.grid, gray_scott_u, 319.324157898766);
  expect_figures(model.v, model.grid, gray_scott_v, 14.3838280015721);
}

void expect_populations(examples::Life& life, const std::vector<std::pair<int, int>>& by_generation) {
  life.step.run(by_generation.back().first);
  const std::vector<std::int64_t> history = life.population.history();
  for (const auto& [generation, alive] : by_generation) EXPECT_EQ(history.at(generation - 1), alive) << generation;
  const std::vector<std::uint8_t> cells = life.cells.gather(life.grid.whole());
  EXPECT_EQ(std::ranges::count(cells, 1), by_generation.back().second);
}

TEST_P(Examples, LifeOnATorus) {
  examples::Life life(team(), {64, 96});
  const Index<3> corner = life.grid.decomposition().parts.front().end;
  life.place(examples::Life::r_pentomino,
             {std::min<std::int64_t>(corner[1] - 1, 61), std::min<std::int64_t>(corner[2] - 1, 93)});
  expect_populations(life, {{100, 121}, {200, 120}, {500, 420}, {1000, 211}, {2000, 142}});
}

TEST_P(Examples, LifeInOpenSpace) {
  if (team().size() == 4 || GetParam().starts_with("gpu")) {  // it takes a CPU seconds
    examples::Life pentomino(team(), {640, 640});
    pentomino.place(examples::Life::r_pentomino, {319, 319});
    expect_populations(pentomino, {{500, 174}, {1000, 156}, {1102, 118}, {1103, 116}});
  }

  examples::Life diehard(team(), {64, 64});
  diehard.place({{0, 6}, {1, 0}, {1, 1}, {2, 1}, {2, 5}, {2, 6}, {2, 7}}, {30, 28});
  EXPECT_EQ(diehard.step.run_until(diehard.population <= 0).steps, 130);
  EXPECT_EQ(diehard.population.history().at(128), 2);
}

#ifdef YOKE_RELEASED_EXAMPLES
INSTANTIATE_TEST_SUITE_P(Released, Examples, testing::Values("cpu/3"), OnDevices::name_of);
#else
INSTANTIATE_TEST_SUITE_P(, Examples,
                         testing::Values("cpu", "cpu/2", "cpu/3", "cpu/4", "cpu/8", "gpu:0", "gpu:0/3", "gpu:0/8"),
                         OnDevices::name_of);
#endif

}  // namespace
}  // namespace yoke::test
