// The solver's answers, against a direct solver's and against solutions that were chosen first.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "simulations/support.hpp"
#include "solve/problems.hpp"

namespace yoke::test {
namespace {

class Answers : public OnDevices {
 protected:
  /// Returns the iterations.
  std::int64_t expect_solution(const Case& problem, const std::vector<double>& right) const {
    SCOPED_TRACE(to_string(problem));
    Posed posed(team(), problem);
    const PoissonResult result = posed.solver->solve();
    const std::vector<double> found = posed.solution();
    EXPECT_LE(relative_error(found, right), 2 * problem.options.tolerance);
    std::size_t moved = 0;
    for (std::size_t cell = 0; cell < found.size(); ++cell)
      moved += !problem.is_unknown(cell) && found[cell] != problem.u[cell] ? 1 : 0;
    EXPECT_EQ(moved, 0);
    return result.iterations;
  }

  /// Of a random solution, from zeros.
  std::int64_t iterations_for(Case problem) const {
    const std::vector<double> wanted = random_values(problem.cells(), problem.cells());
    manufacture(problem, wanted);
    return expect_solution(problem, wanted);
  }

  /// Of a smooth solution, from the problem's own first guess.
  std::int64_t expect_waves(Case problem) const {
    problem.options.tolerance = std::max(problem.options.tolerance, 1e-7);
    std::vector<double> wanted(problem.cells());
    for (std::size_t cell = 0; cell < wanted.size(); ++cell)
      wanted[cell] = std::sin(0.03 * static_cast<double>(problem.index(cell, 0) - 2 * problem.index(cell, 1)));
    manufacture(problem, wanted);
    return expect_solution(problem, wanted);
  }

  /// So that each kind of team sees other problems.
  [[nodiscard]] int first_seed() const { return 1000 * team().size(); }
};

TEST_P(Answers, RandomProblemsMatchADirectSolver) {
  for (int seed = first_seed(); seed < first_seed() + 60; ++seed) {
    SCOPED_TRACE(seed);
    const Case problem = random_case(seed, seed % 4 == 0 ? 3000 : 700);
    expect_solution(problem, solve_directly(problem));
  }
}

TEST_P(Answers, RandomProblemsWithCoarserGridsHaveTheirChosenSolutions) {
  for (int seed = first_seed(); seed < first_seed() + 8; ++seed) {
    SCOPED_TRACE(seed);
    expect_waves(random_case(seed, 90'000));
  }
}

// The smaller grids of the direct solver's cases need no cycle where k is constant.
TEST_P(Answers, RandomCyclesOfConstantConductivityTakeFewIterations) {
  for (int seed = first_seed(); seed < first_seed() + 40; ++seed) {
    SCOPED_TRACE(seed);
    Case problem = random_case(seed, 60'000);
    problem.k.clear();
    problem.fixed.clear();
    EXPECT_LE(expect_waves(problem), 12);
  }
}

TEST_P(Answers, ConstantConductivityTakesFewIterationsAtAnySize) {
  using Size = std::vector<std::int64_t>;
  for (const Size& size :
       {Size{3, 3}, {3, 3, 3}, {127, 129}, {257, 211}, {8192, 5}, {3, 2048}, {31, 33, 37}, {3, 64, 97}}) {
    for (const SideKind kind :
         {SideKind::fixed_cell, SideKind::zero_flux, SideKind::periodic, SideKind::value_on_face}) {
      Case problem(size);
      problem.set_sides(kind);
      EXPECT_LE(iterations_for(problem), 12) << to_string(problem);
    }
  }
}

TEST_P(Answers, ObstaclesJumpsAndStretchedCellsTakeFewIterations) {
  for (const Case& empty : {Case({301, 256}), Case({50, 47, 45})}) {
    const std::vector<std::uint8_t> balls = lattice_of_balls(empty);
    for (const double inside : {0.0, 1000.0}) {
      Case problem = empty;
      for (const std::uint8_t is_inside : balls) problem.k.push_back(is_inside != 0 ? inside : 1);
      EXPECT_LE(iterations_for(problem), inside > 0 ? 40 : 20);
    }
    Case held = empty;
    held.fixed = balls;
    held.set_sides(SideKind::zero_flux);
    EXPECT_LE(iterations_for(held), 20);
    Case stretched = empty;
    stretched.options.spacing.assign(empty.size.size(), 1);
    stretched.options.spacing.back() = 100;
    EXPECT_LE(iterations_for(stretched), 20);
  }
}

// Coarser grids merge the wall's two sides, so the cycle hardly sees that one of them is at the wrong level.
TEST_P(Answers, AnErrorBehindAThinWallIsNotMissed) {
  Case problem({200, 200});
  problem.set_sides(SideKind::zero_flux);
  problem.sides[1][0].kind = SideKind::fixed_cell;
  problem.options.tolerance = 1e-4;
  std::vector<double> wanted = random_values(problem.cells(), 1);
  for (std::size_t cell = 0; cell < problem.cells(); ++cell) {
    problem.k.push_back(problem.index(cell, 1) == 101 ? 1e-6 : 1);
    problem.u[cell] = wanted[cell] + (problem.index(cell, 1) > 101 ? 0.1 : 0);
  }
  manufacture(problem, wanted);
  expect_solution(problem, wanted);
}

// After one iteration the error is smooth, and the correction is rough and far smaller.
TEST_P(Answers, ASmoothErrorOnALongGridIsNotMasked) {
  Case problem({3, 16384});
  problem.set_sides(SideKind::zero_flux);
  problem.sides[1][0].kind = SideKind::fixed_cell;
  std::vector<double> wanted(problem.cells());
  for (std::size_t cell = 0; cell < problem.cells(); ++cell)
    wanted[cell] = 1 - std::cos(3 * std::numbers::pi * static_cast<double>(problem.index(cell, 1)) / 16384);
  manufacture(problem, wanted);
  for (const double tolerance : {1e-3, 3e-4, 1e-4, 3e-5, 1e-5}) {
    problem.options.tolerance = tolerance;
    expect_solution(problem, wanted);
  }
}

TEST_P(Answers, FeaturesOneCellWideTakeFewIterations) {
  Case baffles({256, 256});
  Case layers = baffles;
  for (std::size_t cell = 0; cell < baffles.cells(); ++cell) {
    const std::int64_t x = baffles.index(cell, 1);
    const std::int64_t from_gap = x / 10 % 2 == 0 ? baffles.index(cell, 0) : 255 - baffles.index(cell, 0);
    baffles.k.push_back(x % 10 == 5 && from_gap > 8 ? 0 : 1);
    layers.k.push_back(x % 2 == 0 ? 1 : 1000);
  }
  baffles.sides[0] = layers.sides[0] = {{{SideKind::zero_flux}, {SideKind::zero_flux}}};
  EXPECT_LE(iterations_for(baffles), 20);
  EXPECT_LE(iterations_for(layers), 40);
}

TEST_P(Answers, UnitsChangeNoBit) {
  Case problem({40, 51});
  problem.f = random_values(problem.cells(), 1);
  for (const double value : random_values(problem.cells(), 2)) problem.k.push_back(2 + value);
  Posed plain(team(), problem);
  plain.solver->solve();
  for (const auto& [k_exponent, f_exponent] : {std::pair{200, 200}, {-200, -200}, {200, -200}, {-200, 200}}) {
    Case scaled = problem;
    for (double& value : scaled.k) value = std::ldexp(value, k_exponent);
    for (double& value : scaled.f) value = std::ldexp(value, f_exponent);
    Posed posed(team(), scaled);
    posed.solver->solve();
    std::vector<double> found = posed.solution();
    for (double& value : found) value = std::ldexp(value, k_exponent - f_exponent);
    EXPECT_EQ(found, plain.solution()) << k_exponent << " " << f_exponent;
  }
}

TEST_P(Answers, AFirstGuessThatIsFarOffLeavesNoTrace) {
  for (const double level : {0.0, 294.0, 1e-30}) {
    Case problem({60, 70});
    problem.u = random_values(problem.cells(), 3);
    for (std::size_t cell = 0; cell < problem.cells(); ++cell)
      problem.u[cell] = problem.is_unknown(cell) ? 1e6 * problem.u[cell] : level;
    expect_solution(problem, std::vector(problem.cells(), level));
  }
}

TEST_P(Answers, AFirstGuessThatIsFarOffLeavesNoTraceInAScreenedMean) {
  for (Case problem : {Case({40, 40}), Case({130, 100})}) {
    for (const double k : {0.0, 3.0}) {
      problem.set_sides(SideKind::periodic);
      problem.k.assign(k > 0 ? problem.cells() : 0, k);
      problem.options.screening = 1;
      problem.u.assign(problem.cells(), 300);
      problem.f.assign(problem.cells(), -1e-12);
      Posed posed(team(), problem);
      posed.solver->solve();
      EXPECT_NEAR(std::ranges::min(posed.solution()), 1e-12, 1e-26);
      EXPECT_NEAR(std::ranges::max(posed.solution()), 1e-12, 1e-26);
    }
  }
}

TEST_P(Answers, RoundingIsNoSourceOnALongThinGrid) {
  constexpr std::array sources{1.0, -2.0, 0.5, 1.25, -0.75};
  constexpr std::array levels{0.0, 1.0, 0.0, -0.5, 0.25};  // their second sums, whose mean is 0.15
  for (const double k : {0.0, 1.0}) {
    Case problem({5, 8192});
    problem.set_sides(SideKind::zero_flux);
    problem.k.assign(k > 0 ? problem.cells() : 0, k);
    problem.options.spacing = {0.3, 30};
    std::vector<double> right;
    for (std::size_t cell = 0; cell < problem.cells(); ++cell) {
      problem.f[cell] = sources.at(problem.index(cell, 0));
      right.push_back(0.09 * (levels.at(problem.index(cell, 0)) - 0.15));
    }
    expect_solution(problem, right);
  }
}

TEST_P(Answers, AToleranceOfZeroEndsAtRounding) {
  Case problem({50, 60});
  problem.f = random_values(problem.cells(), 4);
  problem.options.tolerance = 0;
  Posed posed(team(), problem);
  EXPECT_LE(posed.solver->solve().iterations, 20);
  EXPECT_LE(relative_error(posed.solution(), solve_directly(problem)), 1e-14);
}

TEST_P(Answers, TheResidualIsThatOfTheSolution) {
  Case problem({90, 80});
  problem.f = random_values(problem.cells(), 5);
  problem.options.tolerance = 1;
  problem.options.residual_tolerance = 1e-5;
  Posed posed(team(), problem);
  const PoissonResult result = posed.solver->solve();
  Case applied = problem;
  manufacture(applied, posed.solution());
  double last = 0;
  double first = 0;
  for (std::size_t cell = 0; cell < problem.cells(); ++cell) {
    if (!problem.is_unknown(cell)) continue;
    last = std::hypot(last, applied.f[cell] - problem.f[cell]);
    first = std::hypot(first, problem.f[cell]);
  }
  EXPECT_NEAR(result.residual, last / first, 1e-6 * result.residual);
  EXPECT_LE(result.residual, 1e-5);
  EXPECT_GE(result.residual, 1e-8);
}

INSTANTIATE_TEST_SUITE_P(, Answers, testing::Values("cpu", "gpu:0", "gpu:0/3"), OnDevices::name_of);

}  // namespace
}  // namespace yoke::test
