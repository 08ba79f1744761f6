// Plans and scripts as values. The actions only serve to make a graph: it is planned for splits that no device has.

#include <gmock/gmock.h>

#include <yoke/stencil.hpp>

#include "simulations/support.hpp"
#include "stencil/bound_step.hpp"
#include "stencil/plan/script.hpp"

namespace yoke::test {
namespace {

using namespace detail;
using testing::ElementsAre;

template <class Shape>
struct Read {
  void operator()(Shape u, Out<double> out) const { out = u(0); }
};
template <>
struct Read<double> {
  void operator()(double u, Out<double> out) const { out = u; }
};
using Sweep = Read<Star<double, 1>>;

struct Dot {
  void operator()(double u, Sum<double> sum) const { sum.add_square(u); }
};

struct Scale {
  void operator()(double& u, double factor, Sum<double> sum) const { sum.add(u *= factor); }
};

class Plans : public testing::Test {
 protected:
  /// On four slabs, whose devices fuse eight sweeps unless told to fuse up to 32.
  PassPlan plan(const std::vector<Action>& actions, PlanOptions options = {}) {
    graph = bind_step(actions).graph;
    options.fusing.obstacle = "these devices fuse only one stage";
    options.depths.assign(graph.stages.size(), {32, 8});
    return plan_passes(graph, {decompose(grid.domain(), Bandwidths(4, std::vector(4, 1.0)), {Split::slabs})}, options);
  }

  /// Field f has the buffers 10 f + 1, 10 f + 2, and so on.
  [[nodiscard]] Buffers buffers(Rollback rollback = Rollback::never) const {
    Buffers all;
    for (const int copies : count_copies(graph, {}, rollback)) {
      const BufferId first = 10 * std::ssize(all) + 1;
      all.push_back({first});
      for (int spare = 1; spare < copies; ++spare) all.back().spares.push_back(first + spare);
    }
    return all;
  }

  Grid<2> grid{make_team(devices("cpu")), {64, 48}, {periodic, bounded}};
  Field<double> u{grid, "u"};
  Field<double> v{grid, "v"};
  Box<2> box = grid.interior(1);
  StepGraph graph;
};

std::string words_of(const Script& script) {
  std::string words;
  for (const Instruction& each : script.instructions) {
    constexpr std::array phases{"open", "send", "receive", "wrap", "sides"};
    words += std::visit(
        Overloaded{[](const instruction::Sweep& sweep) { return sweep.edges ? "edges" : "sweep"; },
                   [&](const instruction::Exchange& exchange) { return phases.at(static_cast<int>(exchange.phase)); },
                   [](instruction::Wait wait) { return wait == instruction::Wait::edges_for_main ? "fork" : "join"; },
                   [](const instruction::Scalars&) { return "scalars"; },
                   [](const instruction::CopyBack&) { return "copy-back"; }, [](const auto&) { return "other"; }},
        each);
    words += ' ';
  }
  return words;
}

/// The words for a turn after the first, which also fills the halos that nothing had sent.
std::string steady_turn(const StepGraph& graph, const PassPlan& plan, const Buffers& buffers) {
  ScriptWriter writer(graph, plan, buffers);
  writer.add_turn(0, {});
  writer.take();
  writer.add_turn(0, {});
  return words_of(writer.take());
}

TEST_F(Plans, OneStageFusesAndSendsOnceAPassWithoutOpening) {
  const PassPlan fused = plan({stage(box, Sweep{}, u, next(u))});
  EXPECT_EQ(fused.sequences[0].depth, 8);
  EXPECT_EQ(fused.sweeps()[0].sends, (FieldReaches{{0, {{0, 8, 8}, 2}}}));
  EXPECT_EQ(steady_turn(graph, fused, buffers()), "sweep send wrap receive ");
  EXPECT_EQ(plan({stage(box, Sweep{}, u, next(u))}, {.depth = 32}).sequences[0].depth_reason,
            "a part is only 16 cells thick");
  EXPECT_EQ(plan({stage(box, Sweep{}, u, next(u))}).sequences, fused.sequences);
}

TEST_F(Plans, EdgesComeFirstUnderAnOverlappingModel) {
  const PassPlan overlapped = plan({stage(box, Sweep{}, u, next(u))}, {.depth = 3, .edges_first = true});
  EXPECT_EQ(overlapped.sweeps()[0].edges, (Index<3>{0, 3, 0}));
  EXPECT_EQ(steady_turn(graph, overlapped, buffers()), "fork edges send sweep receive join wrap ");
}

TEST_F(Plans, AReadAlongAnUncutAxisSendsNothing) {
  const PassPlan along_x =
      plan({stage(Box<2>{{0, 1}, {64, 48}}, Read<Along<double, 1, -1, 0>>{}, u, v), swap_fields(u, v)});
  EXPECT_EQ(along_x.sweeps()[0].sends, (FieldReaches{{1, {{0, 0, 1}, 1}}}));
  EXPECT_EQ(steady_turn(graph, along_x, buffers()), "sweep ");
}

TEST_F(Plans, OnlyTheLastWriteBeforeAReadIsSent) {
  const std::vector<pass::Sweep> sweeps = plan({stage(box, Sweep{}, u, v), stage(box, Read<double>{}, v, u),
                                                stage(grid.face(1, Side::low), Read<double>{}, v, u)})
                                              .sweeps();
  EXPECT_TRUE(sweeps[0].sends.empty() && sweeps[1].sends.empty());
  EXPECT_EQ(sweeps[2].sends, (FieldReaches{{0, {{0, 1, 1}, 1}}}));
}

TEST_F(Plans, ANextOfFewCellsIsCopiedBack) {
  const PassPlan patched = plan({stage(box & grid.slice(0, 3), Sweep{}, u, next(u)), stage(box, Sweep{}, u, v)});
  EXPECT_EQ(steady_turn(graph, patched, buffers()), "sweep open copy-back send wrap receive sweep ");
}

TEST_F(Plans, FixedSidesAreFilledOnceAndOthersAfterEachWrite) {
  for (const bool fixed : {true, false}) {
    const Field<double> w(grid, "w", {periodic, fixed ? Ends<double>(fixed_value(1.0)) : mirrored});
    const PassPlan ruled = plan({stage(grid.whole(), Sweep{}, w, v), stage(box, Read<double>{}, v, w)});
    EXPECT_EQ(steady_turn(graph, ruled, buffers()),
              std::string("sweep open sweep send wrap receive ") + (fixed ? "" : "sides "));
  }
}

TEST_F(Plans, ArithmeticSharesAPassWithTheTotalsThatItNeeds) {
  const Reduction<double> first;
  const Reduction<double> second;
  const DeviceScalar<double> previous;
  const PassPlan planned =
      plan({assign(previous, second), stage(box, Dot{}, u, first), stage(box, Scale{}, u, previous / first, second),
            stage(box, Read<double>{}, u, v), assign(previous, root(second))});
  EXPECT_THAT(describe_passes(graph, planned),
              ElementsAre(testing::HasSubstr("Dot"), "scalars: 1 totals and 2 operations", testing::HasSubstr("Scale"),
                          testing::HasSubstr("Read"), "scalars: 1 totals and 2 operations"));
  EXPECT_EQ(steady_turn(graph, planned, buffers()),
            "sweep open send receive scalars sweep sweep open send receive scalars ");
}

TEST_F(Plans, AShortLoopIsWrittenOutInFusedPassesAndALongOneIsDriven) {
  const Action sweep = stage(box, Sweep{}, u, next(u));
  const PassPlan planned = plan({repeat(20, {sweep})});
  ScriptWriter writer(graph, planned, buffers());
  writer.add_turn(0, {});
  std::vector<int> sweeps;
  for (const Instruction& each : writer.take().instructions) {
    if (const auto* pass = std::get_if<instruction::Sweep>(&each)) sweeps.push_back(pass->sweeps);
  }
  EXPECT_THAT(sweeps, ElementsAre(8, 8, 4));
  EXPECT_FALSE(planned.scalars_on_devices);
  EXPECT_TRUE(plan({repeat(100'000, {sweep})}).sequences[1].is_issued_in_batches);
}

TEST_F(Plans, ScriptsRepeatWithTheBuffersAndLeaveAKeptOneAlone) {
  const PassPlan planned = plan({stage(box, Sweep{}, u, next(u))}, {.depth = 1});
  ASSERT_EQ(choose_rollback(graph, planned, {.tests = true}), Rollback::pin);
  ScriptWriter writer(graph, planned, buffers(Rollback::pin));
  writer.add_first_halos();
  const Buffers kept = writer.keep(Rollback::pin);
  std::vector<Script> scripts;
  for (int turn = 0; turn < 4; ++turn) {
    writer.take();
    writer.add_turn(0, {.step = turn});
    scripts.push_back(writer.take());
    EXPECT_NE(writer.buffers()[0].current, kept[0].current);
  }
  EXPECT_EQ(scripts[1], scripts[3]);
  EXPECT_NE(scripts[1], scripts[2]);
}

TEST_F(Plans, OnlyAStoppingTestCopiesFieldsAndOnlyThoseThatChange) {
  const PassPlan planned = plan({stage(box, Sweep{}, u, v), stage(box, Dot{}, v, Reduction<double>())});
  EXPECT_EQ(choose_rollback(graph, planned, {}), Rollback::never);
  EXPECT_THAT(count_copies(graph, planned, choose_rollback(graph, planned, {.tests = true})), ElementsAre(1, 2));
}

TEST_F(Plans, ACoarseCellBelongsToTheOwnerOfItsFirstChild) {
  const Decomposition fine = decompose({1, {1, 1, 7}}, Bandwidths(4, std::vector(4, 1.0)));
  std::vector<std::int64_t> cells;
  for (const Box<3>& part : coarsened(coarsened(fine, {0, 0, 1}), {0, 0, 1}).parts) cells.push_back(part.cells());
  EXPECT_THAT(cells, ElementsAre(1, 0, 1, 0));
  EXPECT_EQ(extended(fine, {0, 0, 1}).parts.back(), (Box<3>{{0, 0, 6}, {1, 1, 8}}));
}

TEST_F(Plans, ALoopMayNotDropTermsThatNothingHasRead) {
  const Reduction<double> total;
  const Action feed = stage(grid.whole(), Dot{}, u, total);
  const Action read = assign(DeviceScalar<double>(), total);
  const Action loop = repeat(2, {feed});
  for (const std::vector<Action>& actions : std::vector<std::vector<Action>>{{loop, feed},
                                                                             {feed, loop},
                                                                             {loop, loop},
                                                                             {repeat(2, {feed, loop})},
                                                                             {feed, repeat_until(total < 1, {feed})}})
    EXPECT_REFUSED(bind_step(actions), "fed both inside and outside a loop");
  EXPECT_NO_THROW(bind_step({feed, read, loop, read, feed}));
  EXPECT_NO_THROW(bind_step({repeat_until(total < 1, {feed}), feed, repeat(2, {swap_fields(u, v)}), feed}));
}

TEST_F(Plans, ReadyTransfersAreOnlyForCentres) {
  const Grid<2> torus(grid.team(), {8, 8}, {periodic, periodic});
  for (const Grid<2>& cells : {grid, torus}) {
    const Grid<2> faces = cells.faces(1);
    const Grid<2> coarse_faces = cells.coarsened().faces(1);
    const Field<double> fine(faces, "fine");
    const Field<double> coarse(coarse_faces, "coarse");
    const char* words = "\"fine\" is of the faces along axis 1; write that stage with Finer or Coarser";
    EXPECT_REFUSED((void)restriction(coarse_faces.whole(), fine, coarse), words);
    EXPECT_REFUSED((void)interpolation(faces.whole(), coarse, fine), words);
    EXPECT_REFUSED((void)add_interpolation(faces.whole(), coarse, fine), words);
    const Grid<2> halved_across = cells.coarsened({0}).faces(1);
    EXPECT_NO_THROW(bind_step({restriction(halved_across.whole(), fine, Field<double>(halved_across, "coarse"))}));
  }
}

TEST_F(Plans, AnOddSizeNeedsABoundaryToBeRestricted) {
  const Grid<2> odd(grid.team(), {9, 9});
  const auto restrict_with = [&](const Ends<double>& ends) {
    const Field<double> coarse(odd.coarsened(), "coarse");
    bind_step({restriction(odd.coarsened().whole(), Field<double>(odd, "fine", {ends}), coarse)});
  };
  EXPECT_REFUSED(restrict_with(bounded), "has only one child; give the field a boundary there");
  EXPECT_NO_THROW(restrict_with(Ends<double>(fixed_value(1.0), zero_flux)));
}

struct Narrow {
  void operator()(double& u, float factor, int term) const { u = u * factor + term; }
};

TEST_F(Plans, ANumberMustFitItsParameter) {
  EXPECT_NO_THROW((void)stage(grid.whole(), Narrow{}, u, HUGE_VAL, INT32_MIN));
  EXPECT_REFUSED((void)stage(grid.whole(), Narrow{}, u, 1e300, 0), "its parameter of float32 cannot hold");
  EXPECT_REFUSED((void)stage(grid.whole(), Narrow{}, u, 0.1, 5'000'000'000),
                 "5000000000, which its parameter of int32");
}

TEST_F(Plans, UnsoundWordsAreRefusedByName) {
  const Grid<2> coarse = grid.coarsened();
  const Field<double> c(coarse, "c");
  const Field<double> faces(grid.faces(1), "faces");
  using Backward = Read<Along<double, 1, -1, 0>>;
  EXPECT_NO_THROW(bind_step({stage(Box<2>{{0, 1}, {64, 48}}, Backward{}, u, faces)}));
  EXPECT_REFUSED(bind_step({stage(grid.whole(), Backward{}, u, v)}),
                 "\"u\" up to 1 beyond the low end of bounded axis 1");
  EXPECT_REFUSED(bind_step({stage(Box<2>{{0, 1}, {64, 49}}, Backward{}, u, faces)}),
                 "beyond the high end of bounded axis 1");
  EXPECT_REFUSED(bind_step({stage(grid.faces(1).whole(), Read<double>{}, faces, u)}),
                 "field \"u\" has only [0:64, 0:48]");
  EXPECT_REFUSED(bind_step({stage(coarse.whole(), Read<double>{}, c, u)}), "takes field \"u\" from another grid");
  EXPECT_REFUSED(bind_step({stage(grid.whole(), Read<Finer<double>>{}, c, u)}),
                 "as Finer, but that grid was not coarsened");
  EXPECT_REFUSED(bind_step({swap_fields(u, faces)}), "cannot be swapped");
  EXPECT_REFUSED(bind_step({repeat(-1, {swap_fields(u, v)})}), "a loop cannot run -1 times");
  EXPECT_REFUSED(bind_step({repeat(2, {sample(u, std::vector<Index<2>>{}, Traces<double>())})}),
                 "cannot be inside repeat");
  EXPECT_REFUSED(Field<double>(grid, "w", {periodic, {periodic, mirrored}}),
                 "one end is periodic and the other is not");
  EXPECT_REFUSED(Field<double>(grid, "w", {mirrored, mirrored, mirrored}), "boundaries for 3 axes");
  EXPECT_REFUSED(Field<unsigned>(grid, "w", {odd_mirrored}), "an odd mirror needs cells that are signed numbers");
  EXPECT_REFUSED((void)grid.faces(1).faces(1), "already of the faces along axis 1");
  EXPECT_REFUSED((void)grid.faces(1).coarsened(), "a grid of faces cannot be coarsened");
}

}  // namespace
}  // namespace yoke::test
