#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "lattice_boltzmann/lattice_boltzmann.hpp"
#include "simulations/support.hpp"

namespace yoke::test {
namespace {

using Model = examples::LatticeBoltzmann;
using Masses = std::array<double, 9>;

constexpr std::array dy{-1, -1, -1, 0, 0, 0, 1, 1, 1};
constexpr std::array dx{-1, 0, 1, -1, 0, 1, -1, 0, 1};
constexpr Masses weights{1.0 / 36, 1.0 / 9, 1.0 / 36, 1.0 / 9, 4.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 9, 1.0 / 36};

Masses equilibrium(double density, double uy, double ux) {
  Masses f{};
  for (int q = 0; q < 9; ++q) {
    const double along = dy[q] * uy + dx[q] * ux;
    f[q] = weights[q] * density * (1 + 3 * along + 4.5 * along * along - 1.5 * (uy * uy + ux * ux));
  }
  return f;
}

Masses collided(Masses f, double viscosity) {
  double density = 0;
  double momentum_y = 0;
  double momentum_x = 0;
  for (int q = 0; q < 9; ++q) {
    density += f[q];
    momentum_y += dy[q] * f[q];
    momentum_x += dx[q] * f[q];
  }
  const Masses settled = equilibrium(density, momentum_y / density, momentum_x / density);
  for (int q = 0; q < 9; ++q) f[q] -= (f[q] - settled[q]) / (3 * viscosity + 0.5);
  return f;
}

/// The model's cells after so many more steps, in double.
std::vector<Masses> by_plain_loops(const Model& model, int steps) {
  const std::int64_t ny = model.grid.size()[0];
  const std::int64_t nx = model.grid.size()[1];
  const std::vector<std::uint8_t> solid = model.solid.gather(model.grid.whole());
  std::vector<Masses> cells;
  for (const Model::Cell& cell : model.cells.gather(model.grid.whole())) {
    std::ranges::copy(cell.f, cells.emplace_back().begin());
  }
  for (int step = 0; step < steps; ++step) {
    const std::vector<Masses> old = cells;
    for (std::int64_t at = 0; at < ny * nx; ++at) {
      Masses f{};
      for (int q = 0; q < 9; ++q) {
        f[q] = old[(at / nx - dy[q] + ny) % ny * nx + std::clamp<std::int64_t>(at % nx - dx[q], 0, nx - 1)][q];
      }
      if (solid[at] != 0) std::ranges::reverse(f);
      cells[at] = solid[at] != 0 ? f : collided(f, model.fluid.viscosity);
    }
    for (std::int64_t y = 0; y < ny; ++y) cells[y * nx] = equilibrium(1, 0, model.fluid.inflow);
  }
  return cells;
}

using LatticeBoltzmann = OnDevices;

TEST_P(LatticeBoltzmann, FlowPastACylinderIsThatOfPlainLoops) {
  constexpr int steps = 101;
  for (const int depth : {1, 0, 3}) {
    Model model(team(), {29, 53}, {});
    model.step.configure({.depth = depth});
    model.start({12, 15}, 4);
    EXPECT_EQ(std::ranges::count(model.solid.gather(model.grid.whole()), 1), 49);
    const std::vector<Masses> expected = by_plain_loops(model, steps);
    model.step.run(steps);
    const std::vector<Model::Cell> cells = model.cells.gather(model.grid.whole());
    for (std::size_t at = 0; at < cells.size(); ++at) {
      for (int q = 0; q < 9; ++q) {
        ASSERT_NEAR(cells[at].f[q], expected[at][q], 5e-6) << "depth " << depth << ", cell " << at << ", mass " << q;
      }
    }
  }
}

TEST_P(LatticeBoltzmann, AShearWaveDecaysAtTheRateOfItsViscosity) {
  constexpr int rows = 48;
  constexpr int steps = 200;
  constexpr double amplitude = 0.01;
  constexpr double wave_number = 2 * std::numbers::pi / rows;
  Model model(team(), {rows, steps + 8}, {.inflow = 0, .viscosity = 0.15F});  // the inlet is too far to matter
  model.cells.fill(model.grid.whole(), [&](Index<2> at) {
    Model::Cell cell{};
    std::ranges::copy(equilibrium(1, 0, amplitude * std::sin(wave_number * at[0])), cell.f);
    return cell;
  });
  model.step.run(steps);
  const double left = model.speed().at<2>({rows / 4, steps + 4}) / amplitude;
  EXPECT_NEAR(-std::log(left) / (wave_number * wave_number * steps), 0.15, 0.001);
}

INSTANTIATE_TEST_SUITE_P(, LatticeBoltzmann, testing::Values("cpu", "cpu/3", "gpu:0", "gpu:0/3"), OnDevices::name_of);

}  // namespace
}  // namespace yoke::test
