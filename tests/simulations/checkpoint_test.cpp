// Checkpoints and time series through the library. tests/cli has those of killed runs, full disks and edited files.

#include <cmath>
#include <fstream>
#include <set>
#include <sstream>

#include <yoke/stencil/checkpoint.hpp>
#include <yoke/stencil/time_series.hpp>

#include "fdtd/fdtd.hpp"
#include "simulations/samples.hpp"
#include "simulations/support.hpp"

namespace yoke::test {
namespace {

std::string contents(const std::string& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

/// A step that does nothing but name its fields.
template <class T>
Step holding(const Field<T>& first, const Field<T>& second) {
  return {swap_fields(first, second)};
}

using Checkpoints = OnDevices;

TEST_P(Checkpoints, KeepGhostCells) {
  const Grid<2> grid(team(), {7, 9}, {ghost_cells(1), ghost_cells(2)});
  Field<double> u(grid, "u");
  Step step = holding(u, u);
  u.fill(grid.ghosts(1, Side::high), 42.0);
  save_checkpoint(path("c.h5"), step);
  u.fill(grid.ghosts(1, Side::high), 0.0);
  load_checkpoint(path("c.h5"), step);
  EXPECT_EQ(u.gather(grid.ghosts(1, Side::high)), std::vector(14, 42.0));
}

TEST_P(Checkpoints, KeepTheFieldsTheStepNumberAndNotes) {
  const Index<2> size{23, 31};
  examples::Fdtd whole(team(), size);
  whole.start();
  whole.step.run(7);
  const CheckpointValues notes{{"time", 0.1}, {"frames", 3}, {"a name/with \"signs\"", "é\n"}, {"", ""}};
  save_checkpoint(path("c.h5"), whole.step, {}, notes);
  whole.step.run(5);
  const std::vector<double> expected = whole.hz.gather(whole.grid.whole());
  const std::string expected_sum = checksum(whole.ey);

  const auto resume = [&](const Team& others, const std::string& model) {
    examples::Fdtd resumed(others, size);
    resumed.step.configure({.model = model});
    resumed.step.run(2);  // what was there before must not show
    EXPECT_EQ(load_checkpoint(path("c.h5"), resumed.step), notes);
    EXPECT_EQ(resumed.step.steps_done(), 7);
    resumed.step.run(5);
    EXPECT_EQ(resumed.hz.gather(whole.grid.whole()), expected);
    EXPECT_EQ(checksum(resumed.ey), expected_sum);
  };
  resume(team(), "auto");
  on_first_rank([&] {
    resume(make_team(devices("cpu")), "single_gpu");
    resume(make_team(devices("cpu/8")), "single_threaded_copy");
  });
}

TEST_P(Checkpoints, TheChecksumSeesEveryByteAndItsPlace) {
  const Grid<2> grid(team(), {4, 5});
  Field<samples::Particle> cells(grid, "cells");
  std::set<std::string> sums{checksum(cells)};
  for (const Index<2>& at : {Index<2>{0, 1}, Index<2>{1, 0}, Index<2>{3, 4}}) {
    for (const samples::Particle& value : {samples::Particle{-0.0F, 0, 0}, {0, 1, 0}, {0, 0, 1 << 30}}) {
      cells.fill({});
      cells.fill(Box<2>{at, at + Index<2>{1, 1}}, value);
      sums.insert(checksum(cells));
    }
  }
  EXPECT_EQ(sums.size(), 10);
}

TEST_P(Checkpoints, OfAnotherProblemAreRefused) {
  const Grid<2> grid(team(), {6, 8}, {periodic, clamped});
  const Field<float> u(grid, "u");
  const Field<float> v(grid, "v");
  Step step = holding(u, v);
  const std::string file = path("c.h5");
  const CheckpointOptions options{.settings = {{"viscosity", 0.5}}};
  save_checkpoint(file, step, options);

  const auto load_into = [&](const std::vector<AnyField>& fields) {
    load_checkpoint(file, step, {fields, options.settings});
  };
  EXPECT_REFUSED(load_into({Field<float>(Grid<2>(team(), {8, 6}, {periodic, clamped}), "u")}),
                 "c.h5 is of a grid (6, 8), periodic x clamped, but this one is (8, 6), periodic x clamped");
  EXPECT_REFUSED(load_into({Field<float>(Grid<2>(team(), {6, 8}, {bounded, ghost_cells(1)}), "u")}),
                 "but this one is (6, 8), bounded x ghost_cells(1)");
  EXPECT_REFUSED(load_into({u, v, Field<float>(grid, "w")}), "c.h5 has no field \"w\"");
  EXPECT_REFUSED(load_into({u}), "c.h5 has a field \"v\", which this run lacks");
  EXPECT_REFUSED(load_into({u, Field<int>(grid, "v")}), "holds field \"v\" as float32, but this run has it as int32");
  EXPECT_REFUSED(load_checkpoint(file, step, {.settings = {{"viscosity", 0.25}}}),
                 "c.h5 was saved with another viscosity: it has 0.5, and this run has 0.25");
  EXPECT_REFUSED(load_checkpoint(file, step), "it has 0.5, and this run has none");
  EXPECT_REFUSED(load_checkpoint(path("absent.h5"), step), "absent.h5");
  u.save(path("u.h5"));
  EXPECT_REFUSED(load_checkpoint(path("u.h5"), step), "u.h5 is an HDF5 file, but not a yoke checkpoint");
  EXPECT_REFUSED(Field<float>(Grid<1>(team(), {48}), "w").load(path("u.h5")), "has shape (6, 8), but field \"w\" has");

  EXPECT_REFUSED(save_checkpoint(file, step, {{u, Field<float>(grid, "u")}}), "cannot hold two fields named \"u\"");
  EXPECT_REFUSED(save_checkpoint(file, step, {{Field<float>(grid, "a/b")}}), "cannot hold a field named \"a/b\"");
  EXPECT_REFUSED(save_checkpoint(file, step, {{u, Field<float>(Grid<1>(team(), {4}), "w")}}), "on different grids");
  EXPECT_REFUSED(save_checkpoint(file, step, {}, {{"two\nlines", 1}}), "control character");
  EXPECT_REFUSED(save_checkpoint(path("absent/c.h5"), step), "cannot write");
  EXPECT_NO_THROW(load_checkpoint(file, step, options));
}

TEST_P(Checkpoints, NeedTheOtherStepsThatTheyWereSavedWith) {
  const Grid<1> grid(team(), {8});
  const Field<float> u(grid, "u");
  const Field<float> v(grid, "v");
  Step step = holding(u, v);
  Step other = holding(u, v);
  save_checkpoint(path("c.h5"), step, {.other_steps = {&other}});
  EXPECT_REFUSED(load_checkpoint(path("c.h5"), step), "c.h5 was saved with more .other_steps");
}

TEST_P(Checkpoints, ADamagedOneChangesNothing) {
  const Grid<1> grid(team(), {100});
  Field<char> u(grid, "u");
  Field<char> v(grid, "v");
  Step step = holding(u, v);
  u.fill('u');
  v.fill('v');
  step.set_steps_done(9);
  save_checkpoint(path("c.h5"), step);
  on_first_rank([&] {
    std::string bytes = contents(path("c.h5"));
    bytes.at(bytes.find(std::string(100, 'v')) + 99) = 'w';
    std::ofstream(path("c.h5")) << bytes;
  });

  u.fill('x');
  step.set_steps_done(1);
  EXPECT_REFUSED(load_checkpoint(path("c.h5"), step), "c.h5:/fields/v is damaged");
  EXPECT_EQ(u.gather(grid.whole()), std::vector(100, 'x'));
  EXPECT_EQ(step.steps_done(), 1);
}

TEST_P(Checkpoints, ASeriesGoesOnAfterARestart) {
  const std::filesystem::path before = std::filesystem::current_path();
  const auto run = [&](const std::string& folder, const std::vector<int>& last_steps) {
    on_first_rank([&] { std::filesystem::create_directory(path(folder)); });
    std::filesystem::current_path(path(folder));
    for (const int last_step : last_steps) {
      const Grid<1> grid(team(), {20});
      Field<double> u(grid, "u");
      u.fill(grid.face(0, Side::low), 1.0);
      Step step = samples::red_black(grid, u);
      EXPECT_EQ(samples::run_restartably(step, u, last_step), last_step / 8.0);
    }
    std::filesystem::current_path(before);
  };
  run("once", {30});
  run("twice", {20, 30});
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "run.000002.h5:/u", contents(path("once/run.xdmf")));
  for (const std::string name : {"run.xdmf", "run.000000.h5", "run.000002.h5"}) {
    EXPECT_EQ(contents(path("twice/" + name)), contents(path("once/" + name))) << name;
  }
}

TEST_P(Checkpoints, ASeriesRefusesWhatItCannotShow) {
  const Grid<2> grid(team(), {4, 5});
  const Field<float> u(grid, "u");
  const std::string file = path("s.xdmf");
  EXPECT_REFUSED(TimeSeries(file, {}), "needs at least one field");
  EXPECT_REFUSED(TimeSeries(file, {Field<samples::Particle>(grid, "p")}), "field \"p\", whose cells are not numbers");
  EXPECT_REFUSED(TimeSeries(file, {u}, {.spacing = {1}}), "a positive spacing for each of the grid's 2 axes");
  EXPECT_REFUSED(TimeSeries(file, {u}, {.kept_frames = 1}), "s.000000.h5");
  EXPECT_REFUSED(TimeSeries(path("absent/s.xdmf"), {u}), "cannot write");
  TimeSeries series(file, {u}, {.spacing = {0.5, 0.25}});
  EXPECT_REFUSED(series.save(NAN), "cannot be at time nan");
  series.save(0);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, ">1 0.5 0.25<", contents(file));
  EXPECT_REFUSED(TimeSeries(file, {Field<double>(grid, "u")}, {.kept_frames = 1}), "is not a frame of these fields");
}

INSTANTIATE_TEST_SUITE_P(, Checkpoints, testing::Values("cpu/3", "gpu:0/3"), OnDevices::name_of);

}  // namespace
}  // namespace yoke::test
