// Each case runs on the CPU and on a GPU. Under mpirun, `all_devices` gives a team of ranks.

#include <cmath>
#include <numbers>
#include <string>

#include <gmock/gmock.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/assembly/team.hpp>

#include "montecarlo/problems.hpp"

namespace yoke::test {
namespace {

using detail::chunk_paths;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Paths : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!on_gpu()) return;
    if (backends().front().devices.empty()) GTEST_SKIP() << "no GPU";
  }

  static bool on_gpu() { return GetParam() != "cpu"; }
  static Team alone() { return make_team(devices(GetParam())); }
  static Team split(int parts) { return all_devices(GetParam() + "/" + std::to_string(parts)); }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Paths, testing::Values("cpu"));
INSTANTIATE_TEST_SUITE_P(Gpu, Paths, testing::Values("gpu:0"));

void expect_same(const MonteCarlo& run, const MonteCarlo& expected) {
  for (int problem = 0; problem < expected.problems(); ++problem) {
    ASSERT_TRUE(run.estimate(problem) == expected.estimate(problem)) << "problem " << problem;
  }
}

/// One path at a time, and two passes in long double.
void expect_as_replayed(const Estimate& estimate, const Walk& walk, std::uint64_t seed, double tolerance) {
  const std::int64_t count = estimate.paths();
  std::vector<std::array<float, 3>> paths;
  std::array<long double, 3> means{};
  for (std::int64_t path = 0; path < count; ++path) {
    Walk::State state = walk.start();
    for (int step = 0; step < walk.steps; ++step) {
      Random random(seed, path, step);
      walk.step(state, random);
    }
    paths.push_back(walk.finish(state));
    for (int i = 0; i < 3; ++i) means[i] += static_cast<long double>(paths.back()[i]) / count;
  }
  for (int i = 0; i < 3; ++i) {
    EXPECT_NEAR(estimate.mean(i), means[i], tolerance);
    for (int j = 0; j < 3 && count > 1; ++j) {
      long double sum = 0;
      for (const auto& values : paths) sum += (values[i] - means[i]) * (values[j] - means[j]);
      EXPECT_NEAR(estimate.covariance(i, j), sum / (count - 1), 10 * tolerance) << count << " paths";
    }
  }
}

TEST_P(Paths, EveryPathCountsOnce) {
  const std::vector<Walk> walks{{.steps = 2, .origin = 5}, {.steps = 1}};
  MonteCarlo run = runs_of(split(2), walks);
  for (const int paths : {1, 2, 7, 512, 515, chunk_paths + 1001}) {
    run.restart(paths).run(paths);
    for (int problem = 0; problem < 2; ++problem) {
      ASSERT_EQ(run.estimate(problem).paths(), paths);
      expect_as_replayed(run.estimate(problem), walks[problem], paths, on_gpu() ? 2e-5 : 1e-6);
    }
  }
}

TEST_P(Paths, ThePartitionTestHolds) {
  constexpr int count = 1 << 24;
  std::uint64_t sum = 0;
  std::uint64_t parity = 0;
  for (int byte = 0; byte < 4; ++byte) {
    const Estimate estimate = runs_of(split(1 + byte), Points{byte}).run(count).estimate();
    const auto total = [&](int value) { return static_cast<std::uint64_t>(estimate.mean(value) * count); };
    EXPECT_EQ(estimate.mean(0) * count, 26'354'377);
    sum += total(1) << 8 * byte;
    for (int bit = 0; bit < 8; ++bit) {
      parity |= (total(2 + bit / 2) >> bit % 2 * Points::spacing & 1) << (8 * byte + bit);
    }
  }
  EXPECT_EQ(sum, 144'103'423'904'324'378U);
  EXPECT_EQ(parity, 0xf74b2446);
}

TEST_P(Paths, AnyDevicesGiveTheSameBits) {
  // Devices merge more of the tree, the more problems and the fewer devices there are.
  std::vector<Walk> walks(on_gpu() ? 300 : 40);
  for (std::size_t i = 0; i < walks.size(); ++i) walks[i] = {.steps = i % 7 == 0 ? 2 : 1, .origin = 0.1F * i};
  const std::int64_t paths = (on_gpu() ? 611 : 9) * chunk_paths + 77;
  MonteCarlo expected = runs_of(alone(), walks);
  expected.run(paths);
  for (const int parts : {2, 5}) expect_same(runs_of(split(parts), walks).run(paths), expected);
  EXPECT_TRUE(runs_of(split(4), {walks[7]}).run(paths).estimate() == expected.estimate(7));
}

TEST_P(Paths, AnExtendedRunHasTheBitsOfALongerOne) {
  const std::vector<Walk> walks(on_gpu() ? 500 : 24);
  MonteCarlo pieces = runs_of(split(2), walks, {.seed = 9});
  for (const int paths : {3, 600, 0, chunk_paths, 13 * chunk_paths, chunk_paths - 603, 10}) pieces.run(paths);
  expect_same(pieces, runs_of(alone(), walks, {.seed = 9}).run(pieces.paths()));
  EXPECT_NE(pieces.estimate().mean(), runs_of(alone(), walks, {.seed = 10}).run(pieces.paths()).estimate().mean());
}

TEST_P(Paths, VarianceSurvivesALargeMean) {
  const Estimate estimate = runs_of(alone(), {{.origin = 1e5}}).run(1 << 18).estimate();
  const Estimate centred = runs_of(alone(), {Walk{}}).run(1 << 18).estimate();
  EXPECT_NEAR(estimate.variance(), centred.variance(), 1e-4);
  EXPECT_NEAR(estimate.mean() - 1e5, centred.mean(), 1e-4);
}

TEST_P(Paths, StandardErrorsAreHonest) {
  constexpr int seeds = 400;
  MonteCarlo walk = runs_of(alone(), {{.steps = 3}});
  MonteCarlo exponential = runs_of(alone(), Exponential{});
  std::array<double, 4> sums{};
  std::array<double, 4> squares{};
  for (int seed = 0; seed < seeds; ++seed) {
    const Estimate plain = walk.restart(seed).run(2000).estimate();
    const Estimate fitted = exponential.restart(seed).run(2000).estimate().controlled({{1, 0.5}});
    const std::array scores{plain.mean(0) / plain.standard_error(0), (plain.mean(1) - 2) / plain.standard_error(1),
                            (plain.mean(2) - 1.5) / plain.standard_error(2),
                            (fitted.mean() - (std::numbers::e - 1)) / fitted.standard_error()};
    for (int i = 0; i < 4; ++i) {
      sums[i] += scores[i];
      squares[i] += scores[i] * scores[i];
    }
  }
  for (int i = 0; i < 4; ++i) {
    EXPECT_NEAR(sums[i] / seeds, 0, 3.5 / std::sqrt(seeds)) << i;
    EXPECT_NEAR(squares[i] / seeds, 1, 3.5 * std::sqrt(2.0 / seeds)) << i;
  }
}

TEST_P(Paths, ControlsRemoveWhatTheyExplain) {
  using std::numbers::e;
  const Estimate plain = runs_of(alone(), Exponential{}).run(1 << 18).estimate();
  // The squared coefficients of exp on the Legendre polynomials of degree 1 and 2.
  const double linear = 3 * std::pow(3 - e, 2);
  const double quadratic = 5 * std::pow(7 * e - 19, 2);
  const double variance = (e * e - 1) / 2 - (e - 1) * (e - 1);
  const Estimate one = plain.controlled({{1, 0.5}});
  const Estimate two = plain.controlled({{1, 0.5}, {2, 1.0 / 3}});
  EXPECT_NEAR(plain.variance() / variance, 1, 0.01);
  EXPECT_NEAR(one.variance() / (variance - linear), 1, 0.01);
  EXPECT_NEAR(two.variance() / (variance - linear - quadratic), 1, 0.01);
  EXPECT_NEAR(two.mean(), e - 1, 4 * two.standard_error());
  EXPECT_TRUE(plain.controlled({{1, 0.5}, {3, 1.5}, {1, 0.5}}) == one);
}

TEST_P(Paths, RunUntilStopsNearTheTargetOrAtTheCap) {
  MonteCarlo run = runs_of(split(2), {{.steps = 1}, {.steps = 4}});
  EXPECT_FALSE(run.run_until({.standard_error = 0.004, .max_paths = 50'001}));
  EXPECT_EQ(run.paths(), 50'001);
  EXPECT_TRUE(run.run_until({.standard_error = 0.004}));
  EXPECT_LE(run.estimate(1).standard_error(), 0.004);
  EXPECT_LT(run.paths(), 1.15 * 4 / (0.004 * 0.004));

  MonteCarlo fitted = runs_of(split(2), Exponential{});
  EXPECT_TRUE(fitted.run_until({.standard_error = 2e-4, .controls = {1}}));
  EXPECT_LE(fitted.estimate().controlled({{1, 0.5}}).standard_error(), 2e-4);
  EXPECT_GT(fitted.estimate().standard_error(), 1e-3);
}

TEST_P(Paths, NoVarianceMeetsNoTarget) {
  MonteCarlo rare = runs_of(alone(), Lottery{.chance = 3e-6});
  ASSERT_EQ(rare.run(chunk_paths).estimate().mean(), 0);
  EXPECT_TRUE(rare.run_until({.standard_error = 5e-7}));
  EXPECT_GT(rare.estimate().standard_error(), 0);
  EXPECT_NEAR(rare.estimate().mean(), 3e-6, 2e-6);

  MonteCarlo never = runs_of(alone(), Lottery{.chance = 0});
  EXPECT_FALSE(never.run_until({.standard_error = 1, .max_paths = 200'000}));
  EXPECT_EQ(never.paths(), 200'000);
}

TEST_P(Paths, AVarianceTooSmallForAFloatIsRefused) {
  const auto coin = [](float amount) { return runs_of(alone(), Lottery{.amount = amount}).run(1 << 16).estimate(); };
  EXPECT_NEAR(coin(1e-18F).standard_error() / 1e-18, 0.5 / 256, 1e-5);
  for (const float amount : {1e-21F, 1e-25F}) {
    EXPECT_NEAR(coin(amount).mean() / amount, 0.5, 0.01);
    EXPECT_THAT([&] { return coin(amount).standard_error(); }, ThrowsMessage<InputError>(HasSubstr("return double")));
  }
}

TEST_P(Paths, APathThatIsNotFiniteIsNamed) {
  for (const std::int64_t bad : {0, 3 * chunk_paths + 4321}) {
    std::vector<Walk> walks(64);
    walks[37].bad_path = bad;
    MonteCarlo run = runs_of(bad == 0 ? split(3) : alone(), walks);
    EXPECT_THAT([&] { run.run(bad == 0 ? 100 : 4 * chunk_paths); },
                ThrowsMessage<NotFinite>(HasSubstr("path " + std::to_string(bad) + " of problem 37 ")));
    EXPECT_EQ(run.paths(), 0);
  }
  EXPECT_EQ(runs_of(alone(), {{.bad_path = 101}}).run(101).paths(), 101);  // computed, and discarded
}

TEST_P(Paths, ARunThatIsStoppedCanGoOn) {
  std::int64_t seen = 0;
  bool stop = false;
  const auto progress = [&](std::int64_t steps) {
    if (stop) throw Error("stopped");
    seen += steps;
  };
  const std::vector<Walk> walks{{.steps = 2}, {.steps = 3}};
  MonteCarlo run = runs_of(split(2), walks, {.progress = progress});
  run.run(40'000);
  EXPECT_EQ(seen, 5 * 40'000);
  stop = true;
  EXPECT_THROW(run.run(40'000), Error);
  stop = false;
  expect_same(run.run(80'000 - run.paths()), runs_of(alone(), walks).run(80'000));
}

TEST(MonteCarlo, OrdersItsWorkOnSimulatedDevices) {
  const std::vector<Walk> walks(3);
  const Team simulated = make_team(Simulation(Machine::on_switch(4, 18)).devices());
  expect_same(runs_of(simulated, walks).run(1000).run(50'000), runs_of(make_team(devices("cpu")), walks).run(51'000));
}

TEST(MonteCarlo, OneThatWasMovedFromIsRefused) {
  MonteCarlo run = runs_of(make_team(devices("cpu")), Exponential{});
  MonteCarlo taken = std::move(run);
  const auto refused = ThrowsMessage<InputError>(HasSubstr("moved from"));
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_THAT([&] { run.run(1); }, refused);
  EXPECT_THAT([&] { return run.run_until({.standard_error = 1}); }, refused);
  EXPECT_THAT([&] { run.restart(1); }, refused);
  EXPECT_THAT([&] { return run.paths(); }, refused);
  EXPECT_THAT([&] { return run.estimate(); }, refused);
  // NOLINTEND(bugprone-use-after-move)
  run = std::move(taken);
  EXPECT_EQ(run.run(5).paths(), 5);
}

TEST(MonteCarlo, RefusesBadArguments) {
  const Team team = all_devices("cpu");
  const auto refused = [](const char* words) { return ThrowsMessage<InputError>(HasSubstr(words)); };
  EXPECT_THAT([&] { runs_of(team, std::vector<Walk>{}); }, refused("not 0"));
  EXPECT_THAT([&] { runs_of(team, {{.steps = 1}, {.steps = 0}}); }, refused("problem 1 has 0 steps"));
  MonteCarlo run = runs_of(team, {Walk{}});
  EXPECT_THAT([&] { return run.estimate(); }, refused("before some paths"));
  EXPECT_THAT([&] { run.run(-1); }, refused("-1 more paths"));
  EXPECT_EQ(run.run(1).estimate().standard_error(), INFINITY);
  EXPECT_THAT([&] { run.run(MonteCarlo::max_paths); }, refused("2^53"));
  EXPECT_THAT([&] { return run.estimate(1); }, refused("no problem 1"));
  EXPECT_THAT([&] { return run.estimate().controlled({{3, 0}}); }, refused("no value 3"));
  EXPECT_THAT([&] { return run.run_until({.standard_error = NAN}); }, refused("above 0"));
  if (team.processes().size() > 1) {
    EXPECT_THAT([&] { run.restart(team.processes().rank()).run(5); }, refused("different seeds"));
    const bool odd_one = team.processes().rank() == 1;
    EXPECT_THAT([&] { run.restart(0).run(odd_one ? 0 : 5); }, refused("numbers of paths"));
    EXPECT_THAT([&] { run.run(odd_one ? -1 : 5); }, refused("rank 1: cannot run -1"));
    EXPECT_THAT([&] { return run.run_until({.standard_error = odd_one ? 0.0 : 1.0}); }, refused("rank 1: the target"));
    EXPECT_THAT([&] { return run.run_until({.standard_error = odd_one ? 2.0 : 1.0}); }, refused("different targets"));
    EXPECT_EQ(run.run(0).run(5).paths(), 5);
  }
}

}  // namespace
}  // namespace yoke::test
