#pragma once

// Steps of one to six stages, with random footprints, boxes, boundaries, types, points and splits, beside the same
// computation one cell at a time.

#include <yoke/stencil/experiment.hpp>

#include "stencil/scenarios.hpp"

namespace yoke::test {

struct StepTrial {
  std::string difference;  ///< from the oracle, or from the depth that it should have had; or ""
  int depth = 1;
};

/// The seed also decides the number of dimensions, and the depth that is asked for.
StepTrial try_random_step(Venue venue, std::uint64_t seed, const Experiment& experiment = {});

}  // namespace yoke::test
