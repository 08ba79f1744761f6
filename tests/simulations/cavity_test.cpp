#include <algorithm>
#include <cmath>

#include "cavity/cavity_flow.hpp"
#include "cavity/ghia.hpp"
#include "simulations/support.hpp"

namespace yoke::test {
namespace {

/// The greatest flow out of a cell, as a share of the lid's speed.
double greatest_leak(const examples::Cavity& cavity) {
  const std::int64_t n = cavity.grid.size()[0];
  const std::vector<double> u = cavity.u.gather(cavity.grid.faces(1).whole());
  const std::vector<double> v = cavity.v.gather(cavity.grid.faces(0).whole());
  double greatest = 0;
  for (std::int64_t y = 0; y < n; ++y) {
    for (std::int64_t x = 0; x < n; ++x) {
      const double leak = u[y * (n + 1) + x + 1] - u[y * (n + 1) + x] + v[(y + 1) * n + x] - v[y * n + x];
      greatest = std::max(greatest, std::abs(leak));
    }
  }
  return greatest;
}

using Cavity = OnDevices;

TEST_P(Cavity, SettlesToGhiasFlowWithoutDivergence) {
  examples::Cavity cavity(team(), 32, 100);
  cavity.settle(1e-3);
  const examples::CavityFlow flow(cavity);
  for (const examples::GhiaRow& ghia : examples::ghia_table) {
    EXPECT_NEAR(flow.u(0.5, ghia.y), ghia.u, 0.01) << "at y = " << ghia.y;
    EXPECT_NEAR(flow.v(ghia.x, 0.5), ghia.v, 0.01) << "at x = " << ghia.x;
  }
  EXPECT_LT(greatest_leak(cavity), 1e-6);
  EXPECT_EQ(cavity.poisson.result().iterations, 1) << "the last pressure should be a good start";
}

INSTANTIATE_TEST_SUITE_P(, Cavity, testing::Values("cpu", "gpu:0"), OnDevices::name_of);

using SplitCavity = OnDevices;

TEST_P(SplitCavity, HasTheBitsOfOneCpu) {
  examples::Cavity whole(make_team(devices("cpu")), 45, 100);
  examples::Cavity split(team(), 45, 100);
  whole.step.run(25);
  split.step.run(25);
  EXPECT_GT(whole.acceleration.value(), 0.1);
  EXPECT_EQ(checksum(split.u), checksum(whole.u));
  EXPECT_EQ(checksum(split.v), checksum(whole.v));
  EXPECT_EQ(checksum(split.pressure), checksum(whole.pressure));
}

INSTANTIATE_TEST_SUITE_P(, SplitCavity, testing::Values("cpu/3", "gpu:0", "gpu:0/3"), OnDevices::name_of);

}  // namespace
}  // namespace yoke::test
