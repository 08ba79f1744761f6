// The samples of README.md.

#include <cstdint>

#include <yoke/stencil.hpp>

using namespace yoke;

namespace samples::readme {

struct Relax {
  YOKE_FUNCTION void operator()(Star<float, 1> u, Out<float> next) const {
    next = 0.25F * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1));
  }
};

void relax(std::int64_t ny, std::int64_t nx) {
  Grid<2> grid(all_devices(), {ny, nx});
  Field<float> u(grid, "u");
  u.load("start.npy");
  Step step{stage(grid.interior(1), Relax{}, u, next(u))};
  step.run(1000);
  u.save("end.npy");
}

}  // namespace samples::readme
