// Seeded random sizes, boundaries, boxes, splits, depths and stops, on random data, against the scalar oracle.

#include <cstdlib>

#include <gtest/gtest.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/core/error.hpp>

#include "stencil/random_steps.hpp"
#include "stencil/scenarios.hpp"
#include "stencil/trial.hpp"

namespace yoke::test {
namespace {

struct Variant {
  const Model* model;
  ModelFlags flags;
};

/// Every model that can run on the team: plain, with each of its flags, and with all of them.
std::vector<Variant> variants_for(const Team& team) {
  std::vector<Variant> variants;
  for (const Model& model : models()) {
    std::vector<ModelFlags> choices{{}};
    for (const ModelFlag& flag : model_flags()) {
      if (model.accepts.*flag.member) choices.emplace_back().*flag.member = true;
    }
    if (choices.size() > 2) choices.push_back(model.accepts);
    for (const ModelFlags& flags : choices) {
      if (team.obstacle(model, flags).empty()) variants.push_back({&model, flags});
    }
  }
  return variants;
}

void expect_right(const TestProgram& program, const Team& team, const Variant& variant, std::uint64_t seed,
                  std::int64_t most_cells) {
  Trial trial = random_trial(program, team, seed, most_cells);
  trial.options.model = variant.model->name;
  trial.options.flags = variant.flags;
  SCOPED_TRACE(testing::Message() << program.name << " under " << variant.model->name << ", seed " << seed);
  EXPECT_EQ(run_trial(program, trial), "");
}

void expect_right(const Scenario& scenario, const Team& team, const Variant& variant, std::uint64_t seed,
                  std::int64_t most_cells) {
  const StepOptions options{.model = std::string(variant.model->name), .flags = variant.flags};
  SCOPED_TRACE(testing::Message() << scenario.name << " under " << variant.model->name << ", seed " << seed);
  Dice dice(seed);
  EXPECT_EQ(scenario.run({team, options, most_cells}, dice), "");
}

/// One trial for each seed, taking the models that need no launcher in turn.
template <class Program>
void expect_right_in_one_process(const Program& program, const Team& team, int first_seed, int seeds,
                                 std::int64_t most_cells) {
  std::vector<Variant> variants = variants_for(team);
  std::erase_if(variants, [](const Variant& variant) { return variant.model->driver == Driver::process_per_device; });
  for (int seed = first_seed; seed < first_seed + seeds; ++seed) {
    expect_right(program, team, variants[seed % variants.size()], seed, most_cells);
  }
}

/// A team checks less of each link where memory is short. At full size that would be nearly all of a test's time.
SimOptions small_devices(std::uint64_t seed) { return {.seed = seed, .memory_bytes = std::size_t{6} << 20}; }

class RandomStencil : public testing::TestWithParam<TestProgram> {};

TEST_P(RandomStencil, MatchesTheOracleOnCpus) {
  for (const int count : {1, 2, 3, 8}) {
    expect_right_in_one_process(GetParam(), make_team(devices("cpu/" + std::to_string(count))), 100 * count, 8, 2'000);
  }
  expect_right_in_one_process(GetParam(), make_team(devices("cpu")), 0, 2, 150'000);
}

TEST_P(RandomStencil, MatchesTheOracleUnderTheHostileScheduler) {
  for (int seed = 0; seed < 36; ++seed) {
    const Simulation simulation(Machine::on_switch(1 + seed % 5 + seed / 30 * 3, 6), small_devices(seed));
    expect_right_in_one_process(GetParam(), make_team(simulation.devices()), 1000 + seed, 1, 1'000);
  }
}

TEST_P(RandomStencil, MatchesTheOracleOnAWholeGpu) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  expect_right_in_one_process(GetParam(), make_team(devices("gpu:0")), 0, 12, 100'000);
}

TEST_P(RandomStencil, MatchesTheOracleOnSplitGpus) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  expect_right_in_one_process(GetParam(), make_team(devices("gpu:0/3")), 50, 8, 100'000);
  expect_right_in_one_process(GetParam(), make_team(devices("gpu:0/8")), 70, 16, 4'000);
}

/// Blocks then go on from one strip to the next, and strips in the middle need no tests.
TEST(WideGrid, JacobiMatchesTheOracleOnGpus) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  for (const int tile : {0, 50, 1000}) {
    Trial trial = jacobi_trial(make_team(devices(tile == 50 ? "gpu:0" : "gpu:0/8")), 101, 3001 + tile / 50, 24);
    trial.options.tile = tile;
    trial.steps = 31;
    EXPECT_EQ(run_trial(programs_2d().front(), trial), "") << "tile " << tile;
  }
}

/// A slab's two edges then share a launch.
TEST(WideGrid, JacobiMatchesTheOracleOnGpusThatSweepEdgesFirst) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  for (const int tile : {0, 1000}) {
    Trial trial = jacobi_trial(make_team(devices("gpu:0/3")), 301, 2001, 24);
    trial.options.model = "multi_threaded_copy_overlap";
    trial.options.tile = tile;
    trial.steps = 51;
    trial.stops = tile == 0;
    EXPECT_EQ(run_trial(programs_2d().front(), trial), "") << "tile " << tile;
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomStencil, testing::ValuesIn(all_programs()),
                         [](const auto& test) { return test.param.name; });

class RandomScenario : public testing::TestWithParam<Scenario> {};

TEST_P(RandomScenario, MatchesTheOracleOnCpus) {
  for (const int count : {1, 2, 3, 8})
    expect_right_in_one_process(GetParam(), make_team(devices("cpu/" + std::to_string(count))), 100 * count, 16, 600);
  expect_right_in_one_process(GetParam(), make_team(devices("cpu")), 0, 2, 40'000);
}

TEST_P(RandomScenario, MatchesTheOracleUnderTheHostileScheduler) {
  for (int seed = 0; seed < 36; ++seed) {
    const Simulation simulation(Machine::on_switch(1 + seed % 5, 6), small_devices(seed));
    expect_right_in_one_process(GetParam(), make_team(simulation.devices()), 1000 + seed, 1, 300);
  }
}

TEST_P(RandomScenario, MatchesTheOracleOnGpus) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  expect_right_in_one_process(GetParam(), make_team(devices("gpu:0")), 0, 9, 20'000);
  expect_right_in_one_process(GetParam(), make_team(devices("gpu:0/3")), 50, 8, 20'000);
  expect_right_in_one_process(GetParam(), make_team(devices("gpu:0/8")), 70, 8, 600);
}

INSTANTIATE_TEST_SUITE_P(, RandomScenario, testing::ValuesIn(scenarios().begin(), scenarios().end()),
                         [](const auto& test) { return test.param.name; });

/// Returns how many of the steps ran several to a pass.
int expect_random_steps_right(const Team& team, int first_seed, int seeds, std::int64_t most_cells) {
  std::vector<Variant> variants = variants_for(team);
  std::erase_if(variants, [](const Variant& variant) { return variant.model->driver == Driver::process_per_device; });
  int fused = 0;
  for (int seed = first_seed; seed < first_seed + seeds; ++seed) {
    const auto& [model, flags] = variants[seed % variants.size()];
    const StepTrial trial =
        try_random_step({team, {.model = std::string(model->name), .flags = flags}, most_cells}, seed);
    EXPECT_EQ(trial.difference, "") << "seed " << seed << " on " << team.size() << " devices";
    fused += trial.depth > 1 ? 1 : 0;
  }
  return fused;
}

TEST(RandomStep, MatchesTheOracleOnCpus) {
  for (const int count : {1, 2, 3, 8})
    EXPECT_GT(expect_random_steps_right(make_team(devices("cpu/" + std::to_string(count))), 100 * count, 40, 4'000),
              20);
  EXPECT_GT(expect_random_steps_right(make_team(devices("cpu")), 0, 5, 100'000), 3);
}

TEST(RandomStep, MatchesTheOracleUnderTheHostileScheduler) {
  int fused = 0;
  for (int seed = 0; seed < 60; ++seed) {
    const Simulation simulation(Machine::on_switch(1 + seed % 4, 6), small_devices(seed));
    fused += expect_random_steps_right(make_team(simulation.devices()), 1000 + seed, 1, 1'000);
  }
  EXPECT_GT(fused, 30);
}

/// Each compiles its own kernels, so they are apart, to run side by side.
class RandomSteps : public testing::TestWithParam<int> {};

TEST_P(RandomSteps, MatchTheOracleOnGpus) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  const std::array choices{"gpu:0", "gpu:0/2", "gpu:0", "gpu:0/3"};
  EXPECT_GT(expect_random_steps_right(make_team(devices(choices.at(GetParam() % 4))), 5 * GetParam(), 5, 200'000), 0);
}

INSTANTIATE_TEST_SUITE_P(, RandomSteps, testing::Range(0, 12));

TEST(RandomWiring, JacobiHasTheSameBitsUnderEveryPeerMatrixOfThreeAndSomeLarger) {
  std::mt19937_64 random(5);
  for (int matrix = 0; matrix < 64 + 16; ++matrix) {
    const int count = matrix < 64 ? 3 : 4 + matrix % 5;
    std::uint64_t bits = matrix < 64 ? matrix : random();
    std::vector<std::vector<bool>> access(count, std::vector(count, true));
    for (int entry = 0; entry < count * count; ++entry) {
      if (entry / count == entry % count) continue;
      access[entry / count][entry % count] = (bits & 1) != 0;
      bits >>= 1;
    }
    const Team team = make_team(Simulation(Machine::from_peer_matrix(access), small_devices(random())).devices());
    Trial trial = jacobi_trial(team, 37, 21, 3);
    trial.seed = random();
    EXPECT_EQ(run_trial(programs_2d().front(), trial), "") << "matrix " << matrix;
  }
}

/// Tries a few random steps, until one is fused. A step may not be, as where a device's part is too thin.
void expect_a_fused_step_right(const Venue& venue, std::uint64_t first_seed) {
  int depth = 1;
  for (std::uint64_t seed = first_seed; seed < first_seed + 3 && depth == 1; ++seed) {
    const StepTrial trial = try_random_step(venue, seed);
    EXPECT_EQ(trial.difference, "") << venue.options.model << ", seed " << seed;
    depth = trial.depth;
  }
  if (venue.team.processes().rank() == 0) std::cout << "  a whole step at depth " << depth << '\n';
}

/// The whole matrix of models, flags and depths on the devices of YOKE_TEST_DEVICES, also under mpirun.
/// YOKE_TEST_MODELS and YOKE_TEST_PROGRAMS keep those whose name holds them. "=mpi" keeps only that model.
TEST(Matrix, EveryModelMatchesTheOracle) {
  const auto setting = [](const char* name, const char* otherwise) {
    const char* value = std::getenv(name);
    return std::string(value != nullptr ? value : otherwise);
  };
  const Team team = all_devices(setting("YOKE_TEST_DEVICES", "cpu/4"));
  const std::vector<TestProgram> programs = all_programs();
  const std::string wanted = setting("YOKE_TEST_MODELS", "");
  std::uint64_t seed = 0;
  for (const Variant& variant : variants_for(team)) {
    std::string name(variant.model->name);
    if (name.find(wanted) == std::string::npos && '=' + name != wanted) continue;
    for (const ModelFlag& flag : model_flags()) name += variant.flags.*flag.member ? " -" + std::string(flag.name) : "";
    if (team.processes().rank() == 0) std::cout << name << " on " << team.size() << " devices\n" << std::flush;
    for (const TestProgram& program : programs) {
      ++seed;
      if (program.name.find(setting("YOKE_TEST_PROGRAMS", "")) == std::string::npos) continue;
      expect_right(program, team, variant, seed, 3'000);
    }
    for (const Scenario& scenario : scenarios()) {
      ++seed;
      if (scenario.name.find(setting("YOKE_TEST_PROGRAMS", "")) != std::string::npos)
        expect_right(scenario, team, variant, seed, 600);
    }
    if (std::string("RandomStep").find(setting("YOKE_TEST_PROGRAMS", "")) != std::string::npos) {
      const StepOptions options{.model = std::string(variant.model->name), .flags = variant.flags};
      expect_a_fused_step_right({team, options, 3'000}, ++seed);
    }
    for (const int depth : {1, 2, 5, 12}) {
      Trial trial = jacobi_trial(team, 100, 40, depth);
      trial.options = {.model = std::string(variant.model->name), .flags = variant.flags, .depth = depth};
      trial.experiment.loopback = true;
      trial.seed = ++seed;
      trial.stops = true;
      EXPECT_EQ(run_trial(programs.front(), trial), "") << name;
    }
  }
  EXPECT_GT(seed, 0) << "no model could run";
}

}  // namespace
}  // namespace yoke::test
