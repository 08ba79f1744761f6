// The files of fields: what they hold, and what they may replace.

#include <array>
#include <fstream>
#include <random>
#include <sstream>

#include <yoke/io/array_file.hpp>
#include <yoke/stencil/checkpoint.hpp>
#include <yoke/stencil/time_series.hpp>

#include "simulations/support.hpp"

namespace yoke::test {
namespace {

using Vector = std::array<float, 3>;

std::string contents(const std::string& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

std::vector<Vector> fill_at_random(Field<Vector>& field, const Box<3>& box) {
  std::mt19937 random(1);
  std::vector<Vector> cells(box.cells());
  for (Vector& cell : cells) std::ranges::generate(cell, [&] { return std::normal_distribution<float>()(random); });
  field.write(box, std::span<const Vector>(cells));
  return cells;
}

using FieldFiles = OnDevices;

TEST_P(FieldFiles, ArraysOfNumbersHaveALastAxis) {
  const Grid<2> grid(team(), {7, 5});
  Field<std::array<short[2], 2>> nested(grid, "f");
  nested.fill(grid.whole(), [](Index<2> at) {
    const auto first = static_cast<short>(4 * (5 * at[0] + at[1]));
    std::array<short[2], 2> cell{};
    for (int each = 0; each < 4; ++each) cell.at(each / 2)[each % 2] = static_cast<short>(first + each);
    return cell;
  });
  for (const std::string name : {"f.npy", "f.h5"}) {
    nested.save(path(name));
    const auto array = open_array(path(name));
    ASSERT_EQ(array->info(), (ArrayInfo{3, {7, 5, 4}, element_type_of<short>()}));
    std::vector<int> numbers(140);
    array->read(array->info().whole(), element_type_of<int>(), numbers.data());
    for (int each = 0; each < 140; ++each) ASSERT_EQ(numbers[each], each);

    Field<std::array<double, 4>> converted(grid, "g");
    converted.load(path(name));
    EXPECT_EQ(converted.at(Index<2>{6, 3}), (std::array<double, 4>{132, 133, 134, 135}));
    EXPECT_REFUSED(converted.load(*array), "opened with LastAxis::components");
    EXPECT_REFUSED(Field<Vector>(grid, "v").load(path(name)), "shape (7, 5, 4), but field \"v\" has shape (7, 5, 3)");
    EXPECT_REFUSED(Field<double>(grid, "u").load(path(name)), "shape (7, 5, 4), but field \"u\" has shape (7, 5)");
  }
}

TEST_P(FieldFiles, ArraysOfNumbersReturnFromEveryKindOfFile) {
  const Grid<3> grid(team(), {6, 4, 5});
  Field<Vector> v(grid, "v");
  const std::vector<Vector> cells = fill_at_random(v, grid.whole());
  Step step{swap_fields(v, Field<Vector>(grid, "w"))};
  v.save(path("v.npy"));
  TimeSeries(path("s.xdmf"), step.fields()).save(0);
  EXPECT_EQ(TimeSeries(path("s.xdmf"), {v}, {.kept_frames = 1}).frames(), 1);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"(Name="v" AttributeType="Vector")", contents(path("s.xdmf")));
  on_first_rank([&] {
    ArrayFile opaque(path("bytes.npy"), {3, {6, 4, 5}, element_type_of<Vector>()}, "v");
    opaque.write(grid.whole(), cells.data());
    opaque.commit();
  });
  save_checkpoint(path("c.h5"), step);

  for (const std::string name : {"v.npy", "s.000000.h5:/v", "bytes.npy", "c.h5"}) {
    v.fill({});
    name == "c.h5" ? void(load_checkpoint(path(name), step)) : v.load(path(name));
    EXPECT_EQ(v.gather(grid.whole()), cells) << name;
  }
}

TEST_P(FieldFiles, APictureIsOfTheChosenPlaneAndComponent) {
  const Grid<3> grid(team(), {6, 4, 5});
  Field<Vector> v(grid, "v");
  fill_at_random(v, grid.whole());
  const auto picture_of = [&](const Box<3>& plane, Index<2> shape, const std::function<double(Vector)>& value,
                              std::optional<ValueRange> range = {}) {
    std::vector<double> values;
    for (const Vector& cell : v.gather(plane)) values.push_back(value(cell));
    Picture picture(shape, range);
    picture.add({{0, 0}, shape}, element_type_of<double>(), values.data());
    return picture.png();
  };
  const auto drawn = [&](const DrawOptions& options) {
    v.draw(path("v.png"), options);
    return contents(path("v.png"));
  };
  const auto second = [](Vector cell) { return cell[1]; };
  const auto length = [](Vector cell) { return std::hypot(double{cell[0]}, double{cell[1]}, double{cell[2]}); };
  EXPECT_TRUE(drawn({}) == picture_of(grid.slice(0, 3), {4, 5}, length));
  EXPECT_TRUE(drawn({.axis = 1, .plane = 0, .component = 1}) == picture_of(grid.slice(1, 0), {6, 5}, second));
  EXPECT_TRUE(drawn({.range = {{0, 1}}, .axis = 2}) == picture_of(grid.slice(2, 2), {6, 4}, length, {{0, 1}}));

  EXPECT_REFUSED(drawn({.plane = 6}), "field \"v\": axis 0 has the planes 0 to 5, and not 6");
  EXPECT_REFUSED(drawn({.axis = 3}), "no axis 3");
  EXPECT_REFUSED(drawn({.component = 3}), "no component 3");
  EXPECT_REFUSED(drawn({.range = {{1, 0}}}), "range must be finite and rise");
  EXPECT_REFUSED(Field<float>(Grid<2>(team(), {4, 4}), "u").draw(path("u.png"), {.plane = 0}), "only a 3D array");
  EXPECT_REFUSED(Field<Index<2>>(grid, "p").draw(path("p.png")), "its cells are not numbers");
}

TEST_P(FieldFiles, NothingOfAnotherKindIsReplacedOrMisnamed) {
  const Grid<2> grid(team(), {4, 5});
  const Field<float> u(grid, "u");
  const Step step{swap_fields(u, Field<float>(grid, "v"))};
  EXPECT_REFUSED(u.save(path("a.png")), "an array is saved as FILE.npy");
  EXPECT_REFUSED(u.draw(path("a.npy")), "it would be a PNG picture, not .npy");
  EXPECT_REFUSED(TimeSeries(path("run.h5"), {u}), "end its name in .xdmf");
  u.save(path("s.000000.h5"));
  save_checkpoint(path("c.h5"), step);
  EXPECT_REFUSED(u.save(path("c.h5")), "would lose");
  EXPECT_REFUSED(save_checkpoint(path("s.000000.h5"), step), "is an HDF5 file of other data");
  EXPECT_REFUSED(TimeSeries(path("s.xdmf"), {u}, {.kept_frames = 0}), "is an HDF5 file of other data");
}

TEST_P(FieldFiles, ARunThatForgotToResumeDestroysNothing) {
  const Grid<2> grid(team(), {4, 5});
  const Field<float> u(grid, "u");
  Step step{swap_fields(u, Field<float>(grid, "v"))};
  step.set_steps_done(100);
  save_checkpoint(path("c.h5"), step);
  save_checkpoint(path("c.h5"), step);
  TimeSeries(path("s.xdmf"), {u}).save(100);
  const auto all_files = [&] {
    return contents(path("c.h5")) + contents(path("s.xdmf")) + contents(path("s.000000.h5"));
  };
  const std::string before = all_files();

  step.set_steps_done(10);
  EXPECT_REFUSED(save_checkpoint(path("c.h5"), step), "a checkpoint of step 100, and this run is only at step 10");
  EXPECT_REFUSED(TimeSeries(path("s.xdmf"), {u}), "s.xdmf exists already; set .kept_frames");
  EXPECT_REFUSED(TimeSeries(path("s.xmf"), {u}), "s.000000.h5 exists already");
  EXPECT_TRUE(all_files() == before);

  save_checkpoint(path("c.h5"), step, {.overwrite = true});
  TimeSeries(path("s.xdmf"), {u}, {.kept_frames = 0}).save(10);
  EXPECT_EQ(Hdf5Reader(path("c.h5")).attribute("steps_done"), Hdf5Attribute(10));
  EXPECT_EQ(Hdf5Reader(path("s.000000.h5")).attribute("time"), Hdf5Attribute(10.0));
}

TEST_P(FieldFiles, ASeriesRefusesANameInLatin1AtOnce) {
  const Field<float> u(Grid<1>(team(), {4}), "temp\xe9rature");
  EXPECT_REFUSED(TimeSeries(path("s.xdmf"), {u}), "is not UTF-8");
}

INSTANTIATE_TEST_SUITE_P(, FieldFiles, testing::Values("cpu/3", "gpu:0/3"), OnDevices::name_of);

}  // namespace
}  // namespace yoke::test
