#pragma once

#include <yoke/stencil.hpp>

#include "contract_stages.hpp"
#include "simulations/support.hpp"

namespace yoke::test {

/// contract_test.cpp lists the devices, for the tests of every file.
class Contract : public OnDevices {
 protected:
  [[nodiscard]] Grid<2> torus() const { return {team(), {70, 90}, {periodic, periodic}}; }
};

#define EXPECT_FAILS(statement, words) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, refusal<Error>([&] { statement; }))

}  // namespace yoke::test
