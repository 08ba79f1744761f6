// Runs every simulation briefly, a Monte Carlo and a table, and prints their bits. Any devices of any machine print the
// same, but for the Monte Carlo's line, which depends on the back end.    checksums [DEVICES]

#include <cstdio>
#include <numeric>

#include <yoke/yoke.hpp>

#include "cavity/cavity.hpp"
#include "conjugate_gradients/conjugate_gradients.hpp"
#include "fdtd/fdtd.hpp"
#include "fzj_jacobi/fzj_jacobi.hpp"
#include "gray_scott/gray_scott.hpp"
#include "himeno/himeno.hpp"
#include "lattice_boltzmann/lattice_boltzmann.hpp"
#include "life/life.hpp"
#include "wave/wave.hpp"
#include "yee/yee.hpp"

using namespace yoke;
using namespace examples;

struct Call {
  YOKE_FUNCTION float operator()(Random& random) const { return fast::max(fast::exp(0.2F * random.normal()) - 1, 0); }
};

namespace {

/// `start` sets the simulation's first state.
template <class Simulation, class Start>
std::string after_some_steps(const char* name, Simulation&& simulation, Start start) {
  start(simulation);
  simulation.step.run(12);
  std::string line = name;
  for (const AnyField& field : simulation.step.fields()) line.append(" ").append(checksum(field));
  return line + "\n";
}

std::string simulations(const Team& team) {
  const auto start = [](auto& simulation) { simulation.start(); };
  std::string lines = after_some_steps("fdtd", Fdtd(team, {70, 90}), start);
  lines += after_some_steps("fzj_jacobi", FzjJacobi(team, {70, 90}), start);
  lines += after_some_steps("gray_scott", GrayScott(team, {24, 24, 40}), start);
  lines += after_some_steps("himeno", Himeno(team, {16, 16, 40}), start);
  lines += after_some_steps("wave", Wave(team, {32, 32, 40}, {{16, 16, 20}}), start);
  lines += after_some_steps("yee", Yee(team, {17, 19, 41}), [](Yee& yee) { yee.start({1, 2, 3}); });
  lines += after_some_steps("life", Life(team, {40, 70}), [](Life& life) { life.place(Life::r_pentomino, {20, 30}); });
  lines += after_some_steps("lattice_boltzmann", LatticeBoltzmann(team, {40, 70}, {}),
                            [](LatticeBoltzmann& flow) { flow.start({20, 20}, 5); });
  lines += after_some_steps("cavity", Cavity(team, 72, 100), [](Cavity& /*at_rest*/) {});

  ConjugateGradients poisson(team, {40, 70});
  poisson.b.fill(Box<2>{{10, 20}, {30, 24}}, 1.0);
  poisson.solve(1e-8);
  return lines + "conjugate_gradients " + checksum(poisson.x) + "\n";
}

/// Of the counts of the squares' last digits.
std::uint64_t table_checksum(const Team& team) {
  std::vector<std::uint64_t> keys(team.processes().rank() == 0 ? 50'000 : 0);
  for (std::uint64_t number = 0; number < keys.size(); ++number) keys[number] = number * number % 10'000;
  Map<std::uint64_t, std::uint64_t> counts(team);
  counts.increment(keys);
  std::vector<std::uint64_t> found(keys.size());
  counts.find(keys, found);
  return std::inner_product(keys.begin(), keys.end(), found.begin(), std::uint64_t{0});
}

}  // namespace

int main(int argc, char** argv) try {
  const Team team = all_devices(argc > 1 ? argv[1] : "auto");
  const std::string lines = simulations(team);
  MonteCarlo paths = monte_carlo(team, Call{}, {.seed = 1});
  paths.run(100'000);
  const std::uint64_t table = table_checksum(team);
  if (team.processes().rank() == 0)
    std::printf("%smonte_carlo %a\ntable %lu\n", lines.c_str(), paths.estimate().mean(), table);
} catch (const std::exception& error) {
  std::fprintf(stderr, "checksums: %s\n", error.what());
  return 1;
}
