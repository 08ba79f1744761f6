#include <algorithm>

#include <gtest/gtest.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/team.hpp>

#include "stencil/slabs.hpp"
#include "stencil/trial.hpp"
#include "unit/fake_driver/nvtx.hpp"

namespace yoke::test {
namespace {

TEST(Nvtx, NamesEachPassAndExchangeOnAGpu) {
  if (backends().front().devices.empty()) GTEST_SKIP() << backends().front().reason;
  const Instance jacobi = programs_2d().front().make(jacobi_trial(make_team(devices("gpu:0/2")), 64, 64, 4).setting);
  // Sums of zero could have underflowed, and would be taken again in passes of their own.
  constexpr float value = 1;
  detail::fill_cells(*jacobi.fields.front().state(), {{0, 0, 0}, {1, 64, 1}}, &value);
  Step step(jacobi.actions, {.model = "single_threaded_copy", .depth = 4});
  step.run(4);
  take_nvtx_calls();
  step.run(12);

  const std::vector<std::string> calls = take_nvtx_calls();
  for (const char* name : {"yoke: pass", "yoke: exchange (send)", "yoke: exchange (receive)"}) {
    EXPECT_EQ(std::ranges::count(calls, name), 3 * 2) << name;
  }
  EXPECT_EQ(2 * std::ranges::count(calls, ""), std::ssize(calls));
}

}  // namespace
}  // namespace yoke::test
