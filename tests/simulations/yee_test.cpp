#include <algorithm>
#include <cmath>
#include <numbers>

#include "simulations/support.hpp"
#include "yee/yee.hpp"

namespace yoke::test {
namespace {

using Yee = OnDevices;

// A mode of the box keeps its shape, and its frequency follows from the scheme's dispersion relation:
// sin^2(phase / 2) is dt^2 times the sum over the axes of sin^2(k / 2).
TEST_P(Yee, AModeOfTheBoxRingsAtItsFrequency) {
  const Index<3> size{14, 19, 37};
  const Index<3> half_waves{1, 2, 3};
  constexpr int steps = 203;
  const auto sine = [&](int axis) { return std::sin(std::numbers::pi / 2 * half_waves[axis] / (size[axis] - 1)); };
  const double phase = 2 * std::asin(examples::Yee::dt * std::hypot(sine(0), sine(1), sine(2)));
  // H starts at zero, so E had its peak half a step before the start.
  const double factor = std::cos(phase * (steps + 0.5)) / std::cos(phase / 2);

  for (const int depth : {1, 0, 3}) {
    examples::Yee yee(team(), size);
    yee.step.configure({.depth = depth});
    yee.start(half_waves);
    const std::vector fields{yee.ex, yee.ey, yee.ez};
    std::vector<std::vector<float>> starts;
    starts.reserve(fields.size());
    for (const Field<float>& field : fields) starts.push_back(field.gather(yee.grid.whole()));
    yee.step.run(steps);

    for (std::size_t k = 0; k < fields.size(); ++k) {
      SCOPED_TRACE(fields[k].name() + " at depth " + std::to_string(depth));
      EXPECT_GT(std::ranges::max(starts[k]), 0.2);
      const std::vector<float> end = fields[k].gather(yee.grid.whole());
      for (std::size_t cell = 0; cell < end.size(); ++cell) {
        ASSERT_NEAR(end[cell], factor * starts[k][cell], 1e-5) << "cell " << cell;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Yee, testing::Values("cpu", "cpu/3", "gpu:0", "gpu:0/3"), OnDevices::name_of);

}  // namespace
}  // namespace yoke::test
