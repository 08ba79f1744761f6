// The samples of docs/cpp-tutorial.md. They make a whole program.

#include <cstdio>

#include <yoke/stencil.hpp>

using namespace yoke;

struct Diffuse {
  float rate;  // the diffusivity times dt / h², which is stable up to 0.25

  YOKE_FUNCTION void operator()(Star<float, 1> u, Out<float> next) const {
    next = u(0, 0) + rate * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
  }
};

int main(int argc, char** argv) try {
  const Team team = all_devices(argc > 1 ? argv[1] : "auto");
  const Grid<2> grid(team, {200, 400});
  Field<float> u(grid, "u", {zero_flux, {fixed_value(100.0F), zero_flux}});
  u.fill(Box<2>{{120, 220}, {200, 300}}, 100.0F);

  Step step{stage(grid.whole(), Diffuse{0.2F}, u, next(u))};
  step.run(2000);

  u.draw("bar.png");
  u.save("bar.npy");
  const std::string digest = checksum(u);
  if (team.processes().rank() == 0) std::printf("checksum %s\n", digest.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

namespace samples {

struct Relax {
  YOKE_FUNCTION void operator()(Star<float, 1> u, Out<float> next, Sum<double> change) const {
    const float value = 0.25F * (u(0, 1) + u(0, -1) + u(1, 0) + u(-1, 0));
    change.add_square(value - u(0, 0));
    next = value;
  }
};

RunResult settle(const Grid<2>& grid, const Field<float>& u) {
  const Reduction<double> change;
  Step relax{stage(grid.whole(), Relax{}, u, next(u), change)};
  const RunResult result = relax.run_until(root(change) <= 0.5, {.max_steps = 100'000});
  return result;
}

struct Lamp {
  YOKE_FUNCTION void operator()(StepNumber step, float& u) const {
    if (step < 1000) u += 0.1F;
  }
};

Step with_lamp(const Grid<2>& grid, const Field<float>& u) {
  Step step{stage(Box<2>{{20, 320}, {50, 350}}, Lamp{}, u), stage(grid.whole(), Diffuse{0.2F}, u, next(u))};
  return step;
}

}  // namespace samples
