// Which stages share a pass, planned for devices that are only described.

#include <gmock/gmock.h>

#include <yoke/assembly/simulation.hpp>
#include <yoke/stencil.hpp>

#include "simulations/support.hpp"
#include "stencil/bound_step.hpp"
#include "stencil/plan/host_schedule.hpp"
#include "stencil/plan/script.hpp"

namespace yoke::test {
namespace {

using namespace detail;
using testing::ElementsAre;
using testing::HasSubstr;

struct Pull {
  void operator()(double& e, Along<double, 0, -1, 0> h) const { e -= h(0) - h(-1); }
};
struct Push {
  void operator()(double& h, Along<double, 0, 0, 1> e) const { h -= e(1) - e(0); }
};
struct Energy {
  void operator()(double e, Sum<double> sum) const { sum.add_square(e); }
};
struct Damp {
  void operator()(double& e, double factor) const { e *= factor; }
};
using Populations = std::array<double, 9>;
struct Propagate {
  void operator()(Along<Populations, 0, -1, 0> from, Out<Populations> to) const { to = from(-1); }
};

class FusedPlans : public testing::Test {
 protected:
  /// On four slabs, of a CPU each.
  PassPlan plan(const std::vector<Action>& actions, int depth, const std::string& obstacle = "") {
    graph = bind_step(actions).graph;
    const Domain& domain = graph.grids.front().domain;
    return plan_passes(graph, {decompose(domain, Bandwidths(4, std::vector(4, 1.0)), {Split::slabs})},
                       {.depths = std::vector<Depths>(graph.stages.size()),
                        .fusing = {.obstacle = obstacle, .host_threads = 1},
                        .depth = depth});
  }

  static std::vector<Action> leapfrog(const Field<double>& first, const Field<double>& second, const Box<2>& cells) {
    return {stage(cells, Pull{}, first, second), stage(cells, Push{}, second, first)};
  }

  Team team = make_team(devices("cpu"));
  Grid<2> grid{team, {4096, 4000}};
  Field<double> e{grid, "e"};
  Field<double> h{grid, "h"};
  Box<2> box = grid.interior(1);
  StepGraph graph;
};

TEST_F(FusedPlans, AWholeStepTakesOnePassAndOneExchange) {
  const PassPlan fused = plan(leapfrog(e, h, box), 5);
  ASSERT_TRUE(fused.is_one_fused_pass());
  EXPECT_EQ(fused.sequences[0].depth, 5);
  // The two shapes face each other, so a step widens the rim by one cell and not by two.
  EXPECT_EQ(fused.fused_passes()[0]->sends, (FieldReaches{{0, {{0, 5, 0}, 2}}, {1, {{0, 5, 0}, 2}}}));
  EXPECT_THAT(count_copies(graph, fused, Rollback::never), ElementsAre(2, 2));

  ScriptWriter writer(graph, fused, {{1, {}, {2}}, {3, {}, {4}}});
  writer.add_first_halos();
  writer.take();
  writer.add_turn(0, {.sweeps = 5});
  const Script script = writer.take();
  EXPECT_EQ(script.cargoes.size(), 1);
  EXPECT_EQ(script.instructions.size(), 4);  // open, the pass, send and receive
}

TEST_F(FusedPlans, TheDefaultFusesALargeGridAndLeavesOneThatTheCacheHolds) {
  EXPECT_GT(plan(leapfrog(e, h, box), 0).sequences[0].depth, 3);
  const Grid<2> small(team, {256, 200});
  const PassPlan plain = plan(leapfrog({small, "e"}, {small, "h"}, small.interior(1)), 0);
  EXPECT_TRUE(plain.fused_passes().empty());
  EXPECT_EQ(plain.sequences[0].depth_reason, "fusing is not expected to be faster");
}

TEST_F(FusedPlans, ACpusTilesKeepAnyNumberOfThreadsBusyToTheEnd) {
  const PassPlan fused = plan(leapfrog(e, h, box), 8);
  const HostSchedule schedule = schedule_on_host(graph, fused.fused_passes()[0]->group, 8);
  for (const std::int64_t width : {4000, 8192, 13000}) {
    const Box<3> work{{}, {1, 16384, width}};
    for (int threads = 1; threads <= 64; ++threads) {
      const std::int64_t tiles = count_tiles(work, host_tile(graph, schedule, work, threads));
      EXPECT_GE(100 * tiles, 93 * round_up<std::int64_t>(tiles, threads))
          << width << " wide, " << threads << " threads";
    }
  }
}

TEST_F(FusedPlans, TheDefaultLeavesCellsThatAreTooLargeToVectorise) {
  const Grid<2> lattice(team, {2048, 600});
  const Field<Populations> f{lattice, "f"};
  const Field<Populations> g{lattice, "g"};
  const std::vector step{stage(lattice.interior(1), Propagate{}, f, g), stage(lattice.interior(1), Propagate{}, g, f)};
  EXPECT_TRUE(plan(step, 4).is_one_fused_pass());
  EXPECT_EQ(plan(step, 0).sequences[0].depth_reason, "fusing is not expected to be faster");
}

TEST_F(FusedPlans, StagesOnEitherSideOfATotalStillSharePasses) {
  const Reduction<double> energy;
  std::vector<Action> actions = leapfrog(e, h, box);
  actions.insert(actions.end(), {stage(box, Energy{}, e, energy), stage(box, Damp{}, e, 1 / root(energy)),
                                 stage(box, Push{}, h, e), stage(box, Pull{}, e, h)});
  const PassPlan planned = plan(actions, 2);
  EXPECT_EQ(planned.sequences[0].depth, 1);
  EXPECT_THAT(describe_passes(graph, planned),
              ElementsAre(HasSubstr("one pass for these"), HasSubstr("Pull"), HasSubstr("Push"),
                          "(the pass ends because exact sums are not fused)", HasSubstr("Energy"), HasSubstr("scalars"),
                          HasSubstr("one pass for these"), HasSubstr("Damp"), HasSubstr("Push"), HasSubstr("Pull")));
}

TEST_F(FusedPlans, AnInnerLoopFusesItsOwnTurns) {
  const PassPlan planned = plan({repeat(3, leapfrog(e, h, box))}, 8);
  EXPECT_EQ(planned.sequences[1].depth, 3);
  EXPECT_EQ(planned.sequences[1].depth_reason, "the whole loop");
}

TEST_F(FusedPlans, WhatTheDevicesLackIsTheReasonGiven) {
  const PassPlan plain = plan(leapfrog(e, h, box), 5, "no compiler");
  EXPECT_TRUE(plain.fused_passes().empty());
  EXPECT_EQ(plain.sequences[0].depth_reason, "no compiler");
  EXPECT_THAT(count_copies(graph, plain, Rollback::never), ElementsAre(1, 1));
}

TEST_F(FusedPlans, AStepWithASourceStaysFusedUnderATestAndAsksForEachAmountOnce) {
  const Grid<2> small(team, {40, 30});
  const auto run = [&](int depth) {
    const Field<double> level(small, "level");
    const Reduction<double> energy;
    double asked = 0;
    const auto amount = [&](std::int64_t /*step*/, std::size_t /*point*/) { return ++asked; };
    Step step({inject(level, std::vector<Index<2>>{{3, 4}}, amount), stage(small.whole(), Energy{}, level, energy)},
              {.depth = depth});
    const RunResult result = step.run_until(root(energy) >= 5000);
    EXPECT_EQ(result.steps, 100);
    EXPECT_EQ(level.at(Index<2>{3, 4}), 5050);
    return result.passes;
  };
  EXPECT_EQ(run(1), 100);
  EXPECT_LT(run(8), 30);
}

TEST_F(FusedPlans, WithoutMemoryForASecondCopyAStepRunsUnfused) {
  const Simulation simulation(Machine(1), {.memory_bytes = std::size_t{6} << 20});
  const Grid<2> tight(make_team(simulation.devices()), {500, 500});
  Field<double> first(tight, "e");
  Field<double> second(tight, "h");
  second.fill(tight.slice(0, 7), 1.0);
  Step step(leapfrog(first, second, tight.interior(1)), {.depth = 4});
  step.run(1);
  EXPECT_EQ(first.at(Index<2>{8, 8}), 1);
  EXPECT_THAT(step.explain().depth_reason, HasSubstr("second copy"));
}

}  // namespace
}  // namespace yoke::test
