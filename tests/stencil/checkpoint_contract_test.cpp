// A checkpoint resumes the step that saved it, and refuses any other.

#include "contract.hpp"

namespace yoke::test {
namespace {

struct Resumable {
  explicit Resumable(const Grid<2>& grid)
      : u(grid, "u"),
        v(grid.coarsened(), "v"),
        step{add(grid, u, amount + drift, sum), assign(drift, drift / 2 + sum * 1e-7), sample_one_cell(u, traces)},
        rare{add(grid.coarsened(), v, drift, Reduction<double>())} {}

  void run_to(std::int64_t last) {
    while (step.steps_done() < last) {
      step.run(5);
      rare.run(1);
      amount.set(amount.value() / 3);
    }
  }

  Field<double> u;
  Field<double> v;
  Parameter<double> amount{2};
  DeviceScalar<float> drift{0.5F};
  Reduction<double> sum{{.history = true}};
  Traces<double> traces;
  Step step;
  Step rare;
};

TEST_P(Contract, ACheckpointRestoresAllThatDecidesTheRest) {
  Resumable unbroken(torus());
  unbroken.run_to(10);
  save_checkpoint(path("c.h5"), unbroken.step, {.other_steps = {&unbroken.rare}});
  unbroken.run_to(20);

  Resumable resumed(torus());
  load_checkpoint(path("c.h5"), resumed.step, {.other_steps = {&resumed.rare}});
  resumed.run_to(20);
  EXPECT_EQ(checksum(resumed.u), checksum(unbroken.u));
  EXPECT_EQ(checksum(resumed.v), checksum(unbroken.v));
  EXPECT_EQ(resumed.traces.of(0), unbroken.traces.of(0));
  EXPECT_EQ(resumed.sum.history(), unbroken.sum.history());
  EXPECT_EQ(resumed.rare.steps_done(), 4);

  const Grid<2> grid = torus();
  const Field<double> u(grid, "u");
  const Field<double> v(grid.coarsened(), "v");
  Step other{add(grid, u, Parameter<float>(), Reduction<double>())};
  EXPECT_REFUSED(
      load_checkpoint(path("c.h5"), other, {.fields = {u, v}}),
      "as parameter 0 it has \"8 bytes, as operand 1 of + in parameter 2 of a stage on u\", and this run has "
      "\"4 bytes, as parameter 2 of a stage on u\"");
  EXPECT_REFUSED(load_checkpoint(path("c.h5"), other, {.fields = {Field<double>(grid, "u", {mirrored}), v}}),
                 "size and boundaries");
}

TEST_P(Contract, ACheckpointNeverExchangesTwoValues) {
  const Grid<2> grid = torus();
  const Field<double> u(grid, "u");
  const Field<double> w(grid, "w");
  const auto load = [&](const std::vector<Action>& saved, const std::vector<Action>& loaded) {
    save_checkpoint(path("c.h5"), Step(saved), {.overwrite = true});
    Step step(loaded);
    load_checkpoint(path("c.h5"), step);
  };
  const auto check = [&](const Measure& a, const Measure& b) {
    const Action first = divide(grid, u, a);
    const Action second = divide(grid, w, b);
    EXPECT_NO_THROW(load({first, second}, {first, second}));
    EXPECT_REFUSED(load({first, second}, {second, first}), "is of another step");
    EXPECT_REFUSED(load({divide(grid, u, a * 2 + b)}, {divide(grid, u, b + a * 2)}), "is of another step");
  };
  check(Parameter<double>(1), Parameter<double>(2));
  check(DeviceScalar<double>(1), DeviceScalar<double>(2));
  const Action at_u = sample(u, std::vector<Index<2>>{{3, 4}}, Traces<double>());
  const Action at_w = sample(w, std::vector<Index<2>>{{3, 4}}, Traces<double>());
  EXPECT_REFUSED(load({at_u, at_w}, {at_w, at_u}), "is of another step");
}

TEST_P(Contract, ACheckpointDoesNotReplaceAnotherProblems) {
  const Grid<2> grid = torus();
  const Field<double> u(grid, "u");
  Step step{swap_fields(u, u)};
  save_checkpoint(path("c.h5"), step);
  for (const CheckpointOptions& other :
       std::vector<CheckpointOptions>{{.fields = {Field<double>(Grid<2>(team(), {5, 5}), "u")}},
                                      {.fields = {Field<double>(grid, "z")}},
                                      {.fields = {Field<float>(grid, "u")}},
                                      {.settings = {{"dt", 2.0}}}}) {
    EXPECT_REFUSED(save_checkpoint(path("c.h5"), step, other), "or replace it with .overwrite = true");
  }
  EXPECT_NO_THROW(load_checkpoint(path("c.h5"), step));
  EXPECT_NO_THROW(save_checkpoint(path("c.h5"), step, {.settings = {{"dt", 2.0}}, .overwrite = true}));
}

}  // namespace
}  // namespace yoke::test
