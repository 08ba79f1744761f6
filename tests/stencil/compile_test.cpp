// From functors' code to fused kernels, and when a run waits for that. Only the last test needs a GPU.

#include <fstream>
#include <regex>
#include <sstream>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <yoke/stencil.hpp>

#include "fdtd/fdtd.hpp"
#include "gray_scott/gray_scott.hpp"
#include "lattice_boltzmann/lattice_boltzmann.hpp"
#include "simulations/support.hpp"
#include "stencil/compile/compiler.hpp"
#include "stencil/compile/lift.hpp"
#include "stencil/lifted_stages.hpp"
#include "stencil/ruled_array.hpp"
#include "stencil/run/prepare.hpp"
#include "stencil/target_gpu.hpp"
#include "stencil/warp_emulator.hpp"
#include "yee/yee.hpp"

namespace yoke::test {
namespace {

using namespace detail;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const Footprint& footprint_of(const Action& action) {
  return lift_stage(*std::get<StageAction>(action.what).kernels, target_gpu.architecture).footprint;
}

/// The one kernel of a step, as the target GPU would have it.
CompiledKernel compile(const std::vector<Action>& actions, int least_depth) {
  const BoundStep step = bind_step(actions);
  PlanOptions options{.depths = std::vector<Depths>(actions.size()), .fusing = {.gpu = target_gpu}};
  for (const Action& action : actions) options.fusing.footprints.push_back(footprint_of(action));
  const PassPlan plan = plan_passes(step.graph, step.splits(), options);
  if (!plan.is_one_fused_pass()) throw Error("not fused: " + plan.sequences.front().depth_reason);
  EXPECT_LE(text_of(step, plan, *plan.fused_passes().front(), target_gpu.architecture).shared_bytes,
            target_gpu.shared_bytes);
  EXPECT_GE(plan.sequences.front().depth, least_depth);
  return compile_kernel(text_of(step, plan, *plan.fused_passes().front(), target_gpu.architecture).source,
                        target_gpu.architecture);
}

/// PTX, or AMD's machine code.
std::string instructions_of(const CompiledKernel& kernel) {
  if (!targets_amd) return kernel.ptx;
  const std::string file = std::filesystem::temp_directory_path() / fmt::format("yoke-{}.co", getpid());
  std::ofstream(file, std::ios::binary) << kernel.code;
  const std::string command = fmt::format("'{0}' --disassemble '{1}' >'{1}.s'", YOKE_DISASSEMBLER, file);
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  std::ostringstream text;
  text << std::ifstream(file + ".s").rdbuf();
  for (const char* suffix : {"", ".s"}) std::filesystem::remove(file + suffix);
  return text.str();
}

class Lifting : public testing::Test {
 protected:
  void SetUp() override {
    if (footprint_of(stage_of(Lifted::multiply_and_add)).obstacle.find("readable PTX") != std::string::npos)
      GTEST_SKIP() << "this build is for GPUs newer than an H100";
  }

  [[nodiscard]] Action stage_of(Lifted which) const { return lifted_stage(which, grid.whole(), u); }

  Team team = make_team(devices("cpu"));
  Grid<2> grid{team, {8192, 8192}, {periodic, clamped}};
  Field<double> u{grid, "u"};
};

TEST_F(Lifting, AFootprintHoldsOnlyWhatIsRead) {
  const Footprint& footprint = footprint_of(stage_of(Lifted::multiply_and_add));
  EXPECT_THAT(footprint.operands[0].taps, ElementsAre(Tap{0, {0, 0, -1}}, Tap{0, {0, 0, 1}}, Tap{0, {0, 1, 0}}));
  EXPECT_TRUE(footprint.takes_any_values);
  const examples::LatticeBoltzmann flow(team, {64, 64}, {});
  EXPECT_EQ(footprint_of(flow.actions().front()).operands[0].taps.size(), 9);  // of 81 in the window
}

TEST_F(Lifting, AStageIsFoundHoweverLongItsName) {
  const Footprint& footprint = footprint_of(stage_of(Lifted::long_name));
  ASSERT_EQ(footprint.obstacle, "");
  EXPECT_THAT(footprint.operands[0].taps, ElementsAre(Tap{0, {0, 1, 0}}));
}

TEST_F(Lifting, AMultiplyAndAnAddAreNotContracted) {
  const std::string code = instructions_of(compile({stage_of(Lifted::multiply_and_add)}, 2));
  EXPECT_THAT(code, HasSubstr(targets_amd ? "v_mul_f64" : "mul.rn.f64"));  // which ptxas may not contract either
  EXPECT_THAT(code, Not(HasSubstr(targets_amd ? "v_fma" : "fma.")));
}

TEST_F(Lifting, AFunctorThatReadsAVariableIsNotFused) {
  EXPECT_THAT(footprint_of(stage_of(Lifted::device_variable)).obstacle,
              HasSubstr("uses the variable yoke::test::gain"));
}

TEST_F(Lifting, ALoopThatTheDataEndsIsNoticed) {
  const Footprint& footprint = footprint_of(stage_of(Lifted::subcycles));
  EXPECT_EQ(footprint.obstacle, "");
  EXPECT_TRUE(footprint.may_not_end);
  EXPECT_TRUE(footprint_of(stage_of(Lifted::countdown)).may_not_end);
  EXPECT_FALSE(footprint_of(stage_of(Lifted::counted_loop)).may_not_end);
  EXPECT_FALSE(footprint_of(stage_of(Lifted::multiply_and_add)).may_not_end);
}

TEST_F(Lifting, CallsOfTheMathsLibraryCompile) {
  const Action calls = stage_of(Lifted::library_calls);
  ASSERT_EQ(footprint_of(calls).obstacle, "");
  EXPECT_FALSE(footprint_of(calls).takes_any_values);
  const BoundStep step = bind_step({calls});
  const PassPlan plan =
      plan_passes(step.graph, step.splits(),
                  {.depths = {{}}, .fusing = {.gpu = target_gpu, .footprints = {footprint_of(calls)}}, .depth = 2});
  ASSERT_TRUE(plan.is_one_fused_pass());
  const int architecture = target_gpu.architecture;
  const std::string source = text_of(step, plan, *plan.fused_passes().front(), architecture).source;
  EXPECT_THAT(instructions_of(compile_kernel(source, architecture)), HasSubstr(targets_amd ? "v_trig_preop" : "call"));
}

TEST_F(Lifting, TheExamplesFuseAndKeepTheirLoopsInRegisters) {
  const Index<3> cube{512, 512, 512};
  for (const CompiledKernel& kernel :
       {compile(examples::Fdtd(team, grid.size()).actions(), 4), compile(examples::Yee(team, cube).actions(), 2),
        compile(examples::LatticeBoltzmann(team, grid.size(), {}).actions(), 3),
        compile(examples::GrayScott(team, cube).actions(), 2)}) {
    std::smatch spills;
    ASSERT_TRUE(std::regex_search(kernel.log, spills,
                                  std::regex(targets_amd ? R"(ScratchSize \S+ (\d+))" : R"((\d+) bytes spill stores)")))
        << kernel.log;
    EXPECT_LT(std::stoi(spills[1]), targets_amd ? 1 : 256) << kernel.log;
  }
}

/// A step of two stages on random cells.
struct TwoStages {
  TwoStages(const Team& team, Lifted which, const StepOptions& options, const KernelMaker* maker = nullptr)
      : grid(team, {300, 421}, {periodic, clamped}),
        step({lifted_stage(which, grid.whole(), u), lifted_stage(which, grid.face(0, Side::low, 200), u)}, options) {
    set_experiment(step, {.kernel_maker = maker});
    Dice dice(1);
    u.fill(grid.whole(), [&](Index<2> /*at*/) { return dice.real() / 1e6; });
  }

  std::vector<double> after(int steps) {
    step.run(steps);
    return u.gather(grid.whole());
  }

  Grid<2> grid;
  Field<double> u{grid, "u"};
  Step step;
};

TEST_F(Lifting, AShortRunDoesNotWaitForTheCompilerButUsesWhatItHasMade) {
  TwoStages plain(team, Lifted::multiply_and_add, {.depth = 1});
  TwoStages first(team, Lifted::multiply_and_add, {}, &warp_emulator());
  EXPECT_EQ(first.after(3), plain.after(3));
  EXPECT_THAT(first.step.explain().depth_reason, HasSubstr("do not repay compiling"));
  first.step.prepare();
  EXPECT_GT(first.step.explain().depth, 1);
  EXPECT_EQ(first.after(9), plain.after(9));

  TwoStages second(team, Lifted::multiply_and_add, {}, &warp_emulator());
  second.after(1);
  EXPECT_EQ(second.step.explain().depth, first.step.explain().depth);
}

TEST_F(Lifting, WithoutACompilerAStepRunsUnfusedAndSaysWhy) {
  struct Absent final : KernelMaker {
    [[nodiscard]] std::optional<GpuTraits> traits(const Device& /*device*/) const override { return target_gpu; }
    [[nodiscard]] std::shared_ptr<const FusedKernel> make(const Device& /*device*/, const KernelText& /*text*/,
                                                          const std::string& /*cache*/,
                                                          bool /*may_compile*/) const override {
      throw Unavailable("install a compiler");
    }
  } const absent;
  TwoStages unfused(team, Lifted::multiply_and_add, {.depth = 3}, &absent);
  EXPECT_EQ(unfused.after(5), TwoStages(team, Lifted::multiply_and_add, {.depth = 1}).after(5));
  EXPECT_EQ(unfused.step.explain().depth_reason, "install a compiler");
}

// PTX keeps some of these as assembly, which only a GPU runs.
TEST_F(Lifting, LoopsTablesAndIntegersKeepTheirMeaningOnEmulatedWavefronts) {
  if (!targets_amd) GTEST_SKIP() << "this build is not for AMD's GPUs";
  for (const Lifted which : {Lifted::subcycles, Lifted::many_instructions}) {
    TwoStages fused(team, which, {.depth = 2}, &warp_emulator());
    EXPECT_EQ(fused.after(7), TwoStages(team, which, {.depth = 1}).after(7));
    EXPECT_EQ(fused.step.explain().depth, 2) << to_string(fused.step.explain());
  }
}

TEST(LiftingOnGpus, GivesTheBitsOfTheFunctorsOwnKernel) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  const Team team = make_team(devices("gpu:0"));
  for (const Lifted which : {Lifted::multiply_and_add, Lifted::library_calls, Lifted::subcycles,
                             Lifted::many_instructions, Lifted::device_variable}) {
    TwoStages fused(team, which, {.depth = 2});
    EXPECT_EQ(fused.after(7), TwoStages(team, which, {.depth = 1}).after(7));
    EXPECT_EQ(fused.step.explain().depth, which == Lifted::device_variable ? 1 : 2) << to_string(fused.step.explain());
  }
}

}  // namespace
}  // namespace yoke::test
