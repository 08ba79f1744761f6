// A solve has the same bits and iterations however it is run.

#include <cstdlib>

#include <yoke/assembly/simulation.hpp>

#include "simulations/support.hpp"
#include "solve/problems.hpp"

namespace yoke::test {
namespace {

using Bits = std::pair<std::int64_t, std::string>;

Bits bits_of(const Posed& posed) { return {posed.solver->result().iterations, checksum(*posed.u)}; }

Bits solved(const Team& team, const Case& problem, const SplitOptions& split = {}) {
  Posed posed(team, problem, split);
  posed.solver->solve();
  return bits_of(posed);
}

Team one_cpu() { return make_team(devices("cpu")); }

/// The models that can run on the team take turns, and so do the splits and depths.
void expect_same_bits(const Team& team, int first_seed, int seeds, std::int64_t most_cells) {
  std::vector<std::string> names;
  for (const Model& model : models()) {
    const bool has_its_ranks = (model.driver == Driver::process_per_device) == (team.processes().size() > 1);
    if (has_its_ranks && team.obstacle(model, {}).empty()) names.emplace_back(model.name);
  }
  for (int seed = first_seed; seed < first_seed + seeds; ++seed) {
    Case problem = random_case(seed, most_cells);
    if (problem.k.empty() && problem.fixed.empty()) problem = random_case(seed, 6 * most_cells);  // to need a cycle
    const Bits right = solved(one_cpu(), problem);
    problem.options.step = {.model = names.at(seed % names.size()), .depth = seed % 3};
    EXPECT_EQ(solved(team, problem, {seed % 5 < 2 ? Split::blocks : Split::automatic}), right)
        << "seed " << seed << ", " << problem.options.step.model << ": " << to_string(problem);
  }
}

class SameBits : public OnDevices {};

TEST_P(SameBits, UnderEveryModelSplitAndDepth) { expect_same_bits(team(), 100 * team().size(), 14, 5000); }

TEST_P(SameBits, WithinAStepAsAlone) {
  for (const int seed : {1, 2, 3, 4, 5, 6}) {
    const Case problem = random_case(seed, 4000);
    Posed alone(team(), problem);
    Posed within(team(), problem);
    Step step{within.solver->action()};
    for (int round = 0; round < 2; ++round) {
      alone.solver->solve();
      step.run(1);
      EXPECT_EQ(bits_of(within), bits_of(alone)) << seed;
      for (Posed* posed : {&alone, &within}) posed->f->fill(0.5);
    }
  }
}

TEST_P(SameBits, AfterACheckpointAtAnyIteration) {
  Case problem({70, 61});
  problem.u = random_values(problem.cells(), 1);
  problem.f = random_values(problem.cells(), 2);
  problem.set_sides(SideKind::zero_flux);
  problem.options.remove_mean = true;
  const Bits right = solved(one_cpu(), problem);
  for (std::int64_t stop = 0; stop <= right.first; ++stop) {
    Case cut_short = problem;
    if (stop % 2 == 0) cut_short.options.max_iterations = stop;
    Posed first(team(), cut_short);
    first.solver->start();
    first.solver->iterate(stop % 2 == 0 ? 100 : stop);
    first.solver->save_checkpoint(path("solve.h5"));

    Posed second(one_cpu(), problem);
    second.solver->start();
    second.solver->load_checkpoint(path("solve.h5"));
    EXPECT_EQ(second.solver->result().iterations, stop);
    EXPECT_TRUE(second.solver->iterate(100));
    EXPECT_EQ(bits_of(second), right) << stop;
    team().processes().enter("all have loaded");
  }
}

INSTANTIATE_TEST_SUITE_P(, SameBits, testing::Values("cpu/3", "cpu/8", "gpu:0", "gpu:0/3"), OnDevices::name_of);

TEST(SimulatedSolves, HaveTheSameBitsUnderAHostileScheduler) {
  for (const bool peers : {false, true}) {
    const Machine machine = Machine::from_peer_matrix(std::vector(4, std::vector(4, peers)));
    expect_same_bits(make_team(Simulation(machine, {.seed = 7, .memory_bytes = 16 << 20}).devices()), peers ? 20 : 40,
                     8, 3000);
  }
}

TEST(ChosenDevices, SolveToTheSameBits) {
  const char* const choice = std::getenv("YOKE_TEST_DEVICES");
  expect_same_bits(all_devices(choice != nullptr ? choice : "cpu/2"), 60, 10, 5000);
}

}  // namespace
}  // namespace yoke::test
