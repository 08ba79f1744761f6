// Splits, links and memory that have tripped up the users of similar libraries, under a real step.

#include <algorithm>

#include <gtest/gtest.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "stencil/trial.hpp"

namespace yoke::test {
namespace {

const TestProgram& jacobi() { return programs_2d().front(); }

TestProgram program_named(const std::string& name) {
  const std::vector<TestProgram> programs = all_programs();
  return *std::ranges::find(programs, name, &TestProgram::name);
}

Team simulated(int count) { return make_team(Simulation(Machine::on_switch(count, 6)).devices()); }

/// Also checks the bits.
Explanation explain(const TestProgram& program, const Trial& trial) {
  EXPECT_EQ(run_trial(program, trial), "");
  return Step(program.make(trial.setting).actions, trial.options).explain();
}

std::vector<std::int64_t> rows_of_three(std::int64_t rows) {
  Trial trial = jacobi_trial(simulated(3), rows, 9, 2);
  trial.setting.split.split = Split::slabs;
  std::vector<std::int64_t> counts;
  for (const Box<3>& part : explain(jacobi(), trial).decomposition.parts) counts.push_back(part.cells() / 9);
  return counts;
}

TEST(Splits, TenRowsOnThreeDevices) { EXPECT_EQ(rows_of_three(10), (std::vector<std::int64_t>{4, 3, 3})); }

TEST(Splits, TwoRowsOnThreeDevicesLeaveOneIdle) { EXPECT_EQ(rows_of_three(2), (std::vector<std::int64_t>{1, 1, 0})); }

TEST(Splits, AHaloWiderThanAPartCostsDepthAndNoBits) {
  Trial trial = jacobi_trial(simulated(4), 12, 9, 8);
  trial.setting.split.split = Split::slabs;
  EXPECT_EQ(explain(jacobi(), trial).depth, 3);

  trial.setting.domain.size[1] = 4;  // one row each, under a radius of 2
  trial.setting.box = {{0, 0, 2}, {1, 4, 7}};
  EXPECT_EQ(explain(program_named("Bytes"), trial).depth, 1);
}

TEST(Layouts, AnIdleStepKeepsNoMemoryOfAnOldLayout) {
  const Team team = simulated(2);
  const Device& device = team.local_devices().front();
  Setting setting = jacobi_trial(team, 1024, 1024, 1).setting;
  setting.reductions.history = false;  // which takes a third copy when fused
  const Instance instance = jacobi().make(setting);
  Step shallow(instance.actions, {.model = "single_threaded_copy", .depth = 1});
  Step deep(instance.actions, {.model = "single_threaded_copy", .depth = 2});
  shallow.run(2);
  const std::size_t before = device.free_bytes();
  deep.run(2);
  EXPECT_GT(device.free_bytes() + 512 * 1024 * sizeof(float), before);  // not even one more copy of its half
  shallow.run(2);
}

TEST(Splits, AFlatGridIsCutAlongItsLongAxes) {
  for (const Index<3>& size : {Index<3>{8, 8, 1}, Index<3>{1, 8, 8}}) {
    const Domain domain{3, size, {periodic, periodic, periodic}};
    const Trial trial{.setting = {simulated(4), domain, {}, domain.cells(), {.history = true}}, .steps = 3};
    for (const Box<3>& part : explain(program_named("Star3d"), trial).decomposition.parts) EXPECT_EQ(part.cells(), 16);
  }
}

TEST(Memory, RunningOutOnOneDeviceNamesTheBytesAndLeaksNothing) {
  Machine machine(3);
  machine.device(1).memory_bytes = 100'000;
  const std::vector<Device> all = Simulation(machine).devices();
  const Team team = make_team(all);
  const std::size_t free_before = all[0].free_bytes();
  try {
    Step(jacobi().make(jacobi_trial(team, 300, 300, 2).setting).actions, {"multi_threaded_um"}).run(1);
    ADD_FAILURE() << "it fitted";
  } catch (const OutOfMemory& error) {
    EXPECT_NE(std::string(error.what()).find("sim:1"), std::string::npos) << error.what();
    EXPECT_GE(error.needed_bytes(), sizeof(float) * 2 * 100 * 300);
    EXPECT_EQ(error.free_bytes(), 100'000);
  }
  EXPECT_EQ(all[0].free_bytes(), free_before);
  EXPECT_EQ(all[1].free_bytes(), 100'000);
}

/// Reads and writes a field whose type only its program knows.
struct RawField : AnyField {
  explicit RawField(const AnyField& field) : AnyField(field) {}
  using AnyField::read_box;
  using AnyField::write_box;
};

enum class Swept { corner, all };

/// The far corner of a grid of zeros, after a few steps from the same values there.
std::vector<std::byte> far_corner(const TestProgram& program, const Team& team, std::int64_t size, Swept swept) {
  Domain domain{program.dimensions};
  for (int axis = domain.first_axis(); axis < 3; ++axis) domain.size[axis] = size;
  const auto corner = [&](std::int64_t cells) {
    return Box<3>{domain.size - Index<3>{cells, cells, cells}, domain.size} & domain.cells();
  };
  const Box<3> inside = domain.cells().grown(domain.margin(-program.radius));
  const Instance instance = program.make({team, domain, {}, swept == Swept::all ? inside : inside & corner(24)});
  Step step(instance.actions);
  step.prepare();
  RawField field(instance.fields.front());
  std::vector<std::byte> cells(corner(16).cells() * field.info().type.size);
  std::mt19937 random(1);
  std::ranges::generate(cells, [&] { return static_cast<std::byte>(0x30 + (random() % 16)); });  // finite as floats
  field.write_box({corner(16), program.dimensions}, cells);
  const std::vector<std::byte> before = cells;
  step.run(3);
  field.read_box({corner(16), program.dimensions}, cells);
  EXPECT_NE(cells, before);
  return cells;
}

void expect_64_bit_offsets(const std::string& name, const Team& team, std::int64_t size, Swept swept) {
  EXPECT_EQ(far_corner(program_named(name), team, size, swept), far_corner(program_named(name), team, 40, swept));
}

TEST(Memory, CellsPastTwoToThe31AreSwept) {
  const Team team = make_team(devices("cpu"));
  if (team.local_devices().front().free_bytes() < std::size_t{6} << 30) GTEST_SKIP() << "needs 6 GiB of memory";
  expect_64_bit_offsets("Bytes", team, 46'341, Swept::corner);
}

TEST(Memory, CellsPastTwoToThe31AreSweptOnAGpu) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  const Team team = make_team(devices("gpu:0"));
  if (team.local_devices().front().free_bytes() < std::size_t{30} << 30) GTEST_SKIP() << "needs 30 GiB of memory";
  expect_64_bit_offsets("Jacobi", team, 46'341, Swept::all);
  expect_64_bit_offsets("Star3d", team, 1291, Swept::all);
}

TEST(Links, JacobiGoesAroundOneThatCorruptsOrDrops) {
  for (const LinkFault::Effect effect : {LinkFault::Effect::corrupt, LinkFault::Effect::drop}) {
    std::string notices;
    const NoticeHandler usual = set_notice_handler([&](std::string_view text) { notices += text; });
    const Simulation simulation(Machine(3), {.faults = {{1, 2, effect}}});
    const Explanation explanation = explain(jacobi(), jacobi_trial(make_team(simulation.devices()), 30, 9, 3));
    set_notice_handler(usual);
    EXPECT_EQ(explanation.transport, "copies, staged through pinned memory on 1 of the links");
    EXPECT_NE(notices.find("from sim:1 to sim:2"), std::string::npos) << notices;
  }
}

struct Waits {
  std::size_t first = 0;
  std::size_t end = 0;
  bool reported = false;
};

constexpr int passes = 4;

Waits run_losing(const std::string& model, std::optional<std::size_t> lost_wait) {
  // Each pair is first checked over megabytes, so two devices keep this quick.
  const Simulation simulation(Machine(2), {.lost_wait = lost_wait});
  const Setting setting = jacobi_trial(make_team(simulation.devices()), 24, 9, 2).setting;
  Step step(program_named("Forced").make(setting).actions, {model, {}, 2});
  Waits waits;
  try {
    step.run(2);
    waits.first = simulation.waits();
    step.run(std::int64_t{2} * passes);
    waits.end = simulation.waits();
  } catch (const SimViolation& violation) {
    waits.reported = std::string_view(violation.what()).starts_with("missing wait");
  }
  return waits;
}

// The host's own syncs make some waits of the first and last pass needless.
TEST(Waits, LosingAnyOneOfAMiddlePassIsReported) {
  for (const std::string model :
       {"single_threaded_copy", "multi_threaded_copy_overlap", "multi_threaded_p2p_opt", "multi_threaded_um"}) {
    const Waits all = run_losing(model, {});
    const std::size_t each_pass = (all.end - all.first) / passes;
    ASSERT_FALSE(all.reported) << model;
    ASSERT_GE(each_pass, 2) << model;
    for (std::size_t lost = all.first + each_pass; lost < all.first + (2 * each_pass); ++lost) {
      EXPECT_TRUE(run_losing(model, lost).reported) << model << ", wait " << lost - all.first;
    }
  }
}

}  // namespace
}  // namespace yoke::test
