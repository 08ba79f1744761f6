// What the solver refuses, and what it leaves when it fails.

#include <cmath>

#include <gmock/gmock.h>

#include "simulations/support.hpp"
#include "solve/problems.hpp"

namespace yoke::test {
namespace {

using testing::HasSubstr;

class Failures : public OnDevices {
 protected:
  /// Expects the same message alone and within a step. Returns u.
  template <class Exception>
  std::vector<double> expect_failure(const Case& problem, const std::string& words) const {
    Posed alone(team(), problem);
    const std::string message = refusal<Exception>([&] { alone.solver->solve(); });
    EXPECT_THAT(message, HasSubstr(words));
    EXPECT_FALSE(alone.solver->result().converged);
    const Posed within(team(), problem);
    EXPECT_EQ(refusal<Error>([&] { Step{within.solver->action()}.run(3); }), message);
    EXPECT_EQ(checksum(*within.u), checksum(*alone.u));
    return alone.solution();
  }

  static Case noisy(std::vector<std::int64_t> size) {
    Case problem(std::move(size));
    problem.u = random_values(problem.cells(), 1);
    problem.f = random_values(problem.cells(), 2);
    return problem;
  }
};

TEST_P(Failures, SourcesThatCannotBalanceLeaveUAlone) {
  Case torus = noisy({16, 16});
  torus.set_sides(SideKind::periodic);
  EXPECT_EQ(expect_failure<NoSolution>(torus, "do not sum to zero, and nothing is fixed"), torus.u);

  // Each region is judged alone, however faint its source is beside the others.
  Case walled = noisy({40, 50});
  for (std::size_t cell = 0; cell < walled.cells(); ++cell) {
    const std::int64_t distance = std::max(std::abs(walled.index(cell, 0) - 20), std::abs(walled.index(cell, 1) - 30));
    walled.k.push_back(distance == 3 ? 0 : 1);
    if (distance < 3) walled.f[cell] = distance == 0 ? 1e-100 : 0;
  }
  EXPECT_EQ(expect_failure<InputError>(walled, "region of 25 cells that begins at (18, 28)"), walled.u);
}

TEST_P(Failures, RunningOutOfIterationsSaysHowFarItCame) {
  Case problem = noisy({130, 30});
  problem.options.max_iterations = 2;
  const std::vector<double> left =
      expect_failure<NotConverged>(problem, "ran out of iterations: after 2, the error is about");
  EXPECT_LE(relative_error(left, solve_directly(problem)), 1e-2);
}

// Along the strong axis, rounding u to double is a far greater disturbance than the error along the weak one.
TEST_P(Failures, AStallAboveRoundingIsNotCalledConverged) {
  Case problem({100, 300});
  problem.sides[0] = {{{SideKind::zero_flux}, {SideKind::zero_flux}}};
  problem.options.spacing = {1, 1e4};
  for (std::size_t cell = 0; cell < problem.cells(); ++cell) {
    problem.k.push_back(problem.index(cell, 1) / 7 % 2 == 0 ? 1 : 16);
    problem.u[cell] = problem.index(cell, 1) == 0 ? 100'001 : 100'000;
  }
  Posed posed(team(), problem);
  EXPECT_THAT(refusal<NotConverged>([&] { posed.solver->solve(); }), HasSubstr("stalled"));
  EXPECT_LE(posed.solver->result().iterations, 40);
}

TEST_P(Failures, NanIsReportedAndDoesNotSpreadOrLinger) {
  for (const SideKind kind : {SideKind::fixed_cell, SideKind::zero_flux}) {
    Case problem = noisy({30, 40});
    problem.set_sides(kind);
    problem.options.remove_mean = true;
    Case spoilt = problem;
    spoilt.f[500] = NAN;
    EXPECT_EQ(expect_failure<NotConverged>(spoilt, R"("u" or "f" has one)"), problem.u);

    Posed posed(team(), spoilt);
    EXPECT_THROW(posed.solver->solve(), NotConverged);
    posed.f->fill(Box<2>{{12, 20}, {13, 21}}, problem.f[500]);
    posed.solver->solve();
    EXPECT_LE(relative_error(posed.solution(), solve_directly(problem)), 1e-8);
  }
}

TEST_P(Failures, TheEndsOfADoublesRangeGiveAnAnswerOrAnError) {
  for (const double source : {5e-324, 1e-310, 1e-300, 1e300, 1e305}) {
    Case problem({30, 30});
    problem.f.assign(problem.cells(), source);
    Posed posed(team(), problem);
    posed.solver->solve();
    const double right = solve_directly(problem)[465];
    EXPECT_NEAR(posed.solution()[465], right, 1e-8 * -right + 1e-321) << source;
  }
  Case problem({50, 50});
  problem.f.assign(problem.cells(), 1e307);
  EXPECT_EQ(expect_failure<NotConverged>(problem, "overflows"), problem.u);
}

TEST_P(Failures, BadCoefficientsAreRefusedByName) {
  const auto refused = [&](const std::function<void(Case&)>& spoil) {
    Case problem({9, 8});
    problem.k.assign(problem.cells(), 1);
    spoil(problem);
    return refusal([&] { const Posed posed(team(), problem); });
  };
  EXPECT_THAT(refused([](Case& c) { c.k[20] = -2; }), HasSubstr(R"(not negative, but "k" has -2)"));
  EXPECT_THAT(refused([](Case& c) { c.k[20] = NAN; }), HasSubstr("nan"));
  EXPECT_THAT(refused([](Case& c) { c.k[20] = INFINITY; }), HasSubstr("has inf"));
  EXPECT_THAT(refused([](Case& c) { c.k[20] = 1e-30; }), HasSubstr("give insulators exactly 0"));
  EXPECT_THAT(refused([](Case& c) { c.options.screening = -1; }), HasSubstr("screening"));
  EXPECT_THAT(refused([](Case& c) { c.options.spacing = {1, 0}; }), HasSubstr("spacing must be positive"));
  EXPECT_THAT(refused([](Case& c) { c.options.spacing = {1, 1, 1}; }), HasSubstr("for 3 axes"));
  EXPECT_THAT(refused([](Case& c) { c.options.spacing = {1, 1e7}; }), HasSubstr("differ by more"));
  EXPECT_THAT(refused([](Case& c) { c.options.spacing = {1e-200}; }), HasSubstr("other units"));
  EXPECT_THAT(refused([](Case& c) { c.options.tolerance = NAN; }), HasSubstr("tolerance"));
  EXPECT_THAT(refused([](Case& c) { c = Case({9, 2}); }), HasSubstr("no cell between the fixed ends of axis 1"));
}

TEST_P(Failures, FieldsMustBeOfTheGridsCells) {
  const Grid<2> grid(team(), {9, 8}, {periodic, bounded});
  const Field<double> u(grid, "u");
  const Field<double> f(grid, "f");
  EXPECT_REFUSED(Poisson(grid, u, u), "cannot also be part of the problem");
  EXPECT_REFUSED(Poisson(grid, u, Field<double>(Grid<2>(team(), {9, 9}), "g")), R"("g", which is of another grid)");
  EXPECT_REFUSED(Poisson(grid, u, Field<double>(grid.faces(0), "g")), R"("g", which is of another grid)");
  EXPECT_REFUSED(Poisson(grid.faces(1), u, f), "a grid of cells");
  EXPECT_REFUSED(Poisson(grid, u, f).iterate(1), "start()");
}

TEST_P(Failures, ASolverRefusesOnceItsConductivityOrMaskHasChanged) {
  const Grid<2> grid(team(), {20, 30});
  const Field<double> u(grid, "u");
  Field<double> f(grid, "f");
  Field<double> k(grid, "k");
  Field<std::uint8_t> mask(grid, "mask");
  f.fill(1);
  k.fill(1);
  const auto expect_refused_after = [&](const std::function<void()>& change, const std::string& name) {
    Poisson poisson(grid, u, f, {.conductivity = k, .fixed = mask});
    Step step{poisson.action()};
    EXPECT_TRUE(poisson.solve().converged);
    step.run(1);
    change();
    EXPECT_REFUSED(poisson.solve(), name + "\" has been written since");
    EXPECT_THAT(refusal<Error>([&] { step.run(1); }), HasSubstr(name + "\" has been written since"));
  };
  expect_refused_after([&] { k.fill(2); }, "k");
  expect_refused_after([&] { static_cast<void>(mask.local()); }, "mask");
  expect_refused_after([&] { Step{swap_fields(k, f)}.run(1); }, "k");

  Step changes_k{swap_fields(k, f), Poisson(grid, u, f, {.conductivity = k}).action()};
  EXPECT_THAT(refusal<Error>([&] { changes_k.run(1); }), HasSubstr("has been written since"));
}

TEST_P(Failures, AResumedStepSolvesOnlyWithTheConductivityThatWasSaved) {
  const Grid<2> grid(team(), {20, 30});
  const Field<double> u(grid, "u");
  Field<double> f(grid, "f");
  Field<double> k(grid, "k");
  f.fill(1);
  const CheckpointOptions with_k{.fields = {u, f, k}};
  const auto step_with = [&](double conductivity) {
    k.fill(conductivity);
    return Step{Poisson(grid, u, f, {.conductivity = k}).action()};
  };
  save_checkpoint(path("step.h5"), step_with(2), with_k);

  Step same = step_with(2);
  load_checkpoint(path("step.h5"), same, with_k);
  same.run(1);
  EXPECT_LT(u.at(Index<2>{10, 15}), 0);

  Step other = step_with(3);
  load_checkpoint(path("step.h5"), other, with_k);
  EXPECT_EQ(k.at(Index<2>{10, 15}), 2);
  EXPECT_THAT(refusal<Error>([&] { other.run(1); }), HasSubstr("k\" has been written since"));
}

TEST_P(Failures, ACheckpointOfAnotherMeanIsRefused) {
  Case problem = noisy({30, 20});
  problem.set_sides(SideKind::periodic);
  problem.options.remove_mean = true;
  Posed saved(team(), problem);
  saved.solver->start();
  saved.solver->iterate(2);
  saved.solver->save_checkpoint(path("solve.h5"));

  problem.u.assign(problem.cells(), 0);
  Posed other(team(), problem);
  other.solver->start();
  EXPECT_REFUSED(other.solver->load_checkpoint(path("solve.h5")), "another first guess");
  EXPECT_EQ(other.solution(), problem.u);
}

TEST_P(Failures, AStepsCheckpointHoldsOnlyTheUsersFields) {
  const Grid<2> grid(team(), {40, 30});
  Field<double> f(grid, "f");
  f.fill(1);
  const Field<double> u(grid, "u");
  const Field<double> w(grid, "w");
  Step step{Poisson(grid, u, f).action(), Poisson(grid, w, u).action()};
  step.run(2);
  EXPECT_EQ(step.fields().size(), 3);
  save_checkpoint(path("step.h5"), step);
  Step other{Poisson(grid, u, f, {.tolerance = 1e-3}).action(), Poisson(grid, w, u).action()};
  load_checkpoint(path("step.h5"), other);
  EXPECT_EQ(other.steps_done(), 2);
}

INSTANTIATE_TEST_SUITE_P(, Failures, testing::Values("cpu/2", "gpu:0"), OnDevices::name_of);

}  // namespace
}  // namespace yoke::test
