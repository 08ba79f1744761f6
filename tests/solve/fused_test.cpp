// The kernels that a GPU would make of the cycle, without one.

#include <gtest/gtest.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/stencil/experiment.hpp>

#include "solve/problems.hpp"
#include "stencil/compile/compiler.hpp"
#include "stencil/compile/lift.hpp"
#include "stencil/run/prepare.hpp"
#include "stencil/target_gpu.hpp"
#include "stencil/warp_emulator.hpp"

namespace yoke::test {
namespace {

TEST(EmulatedCycle, HasTheBitsOfTheCpus) {
  for (int kind = 0; kind < 4; ++kind) {
    Case problem = kind < 2 ? Case({9, 132}) : Case({5, 6, 68});
    problem.options.spacing.assign(problem.size.size(), 1);
    problem.options.spacing.front() = 1.25;
    problem.sides[1][0].kind = SideKind::value_on_face;
    problem.sides[0] = {{{SideKind::periodic}, {SideKind::periodic}}};
    problem.sides[1][1].kind = SideKind::zero_flux;
    problem.f = random_values(problem.cells(), 1);
    for (const double value : random_values(kind % 2 * problem.cells(), 2)) problem.k.push_back(2 + value);
    Posed plain(make_team(devices("cpu")), problem);
    plain.solver->solve();

    const Posed fused(make_team(devices("cpu")), problem);
    Step step({fused.solver->action()}, {.depth = 2});
    set_experiment(step, {.kernel_maker = &warp_emulator()});
    step.run(1);
    EXPECT_EQ(fused.solution(), plain.solution()) << to_string(problem);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "one pass for these", to_string(step.explain()));
  }
}

/// A solver takes no memory for a grid of constant k until it is used.
template <int N>
void expect_two_passes(const Index<N>& size) {
  using namespace detail;
  const Grid<N> grid(make_team(devices("cpu")), size);
  const BoundStep step = bind_step({Poisson(grid, Field<double>(grid, "u"), Field<double>(grid, "f")).action()});
  PlanOptions options{.depths = std::vector<Depths>(step.stages.size()), .fusing = {.gpu = target_gpu}};
  for (const StageAction& stage : step.stages)
    options.fusing.footprints.push_back(lift_stage(*stage.kernels, target_gpu.architecture).footprint);
  if (options.fusing.footprints.back().obstacle.find("readable PTX") != std::string::npos)
    GTEST_SKIP() << "this build is for GPUs newer than an H100";

  const PassPlan plan = plan_passes(step.graph, step.splits(), options);
  std::vector<std::size_t> sweeps;  // in each fused pass on the finest grid
  for (const pass::Fused* fused : plan.fused_passes()) {
    if (fused->group.grid != 0) continue;
    sweeps.push_back(fused->group.nodes.size());
    EXPECT_FALSE(compile_kernel(text_of(step, plan, *fused, target_gpu.architecture).source, target_gpu.architecture)
                     .code.empty());
  }
  EXPECT_EQ(sweeps, (std::vector<std::size_t>{4, 4})) << testing::PrintToString(describe_passes(step.graph, plan));
}

TEST(PlannedCycle, SmoothsInOnePassEachWay) {
  expect_two_passes(Index<2>{8191, 8191});
  expect_two_passes(Index<3>{511, 511, 511});
}

}  // namespace
}  // namespace yoke::test
