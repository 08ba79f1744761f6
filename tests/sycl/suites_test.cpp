// Puts the suites of the stencil layer and the solver on SYCL devices.

#include "simulations/support.hpp"

// NOLINTBEGIN(bugprone-suspicious-include): their fixtures are local to these files
#include "solve/answers_test.cpp"
#include "solve/bits_test.cpp"
#include "solve/failures_test.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace yoke::test {
namespace {

std::string split_of(const testing::TestParamInfo<std::string>& test) { return test.index == 0 ? "Whole" : "Halves"; }

#define ON_SYCL(suite) INSTANTIATE_TEST_SUITE_P(Sycl, suite, testing::Values("sycl", "sycl:0/2"), split_of)

using Cavity = OnDevices;
using Checkpoints = OnDevices;
using ConjugateGradients = OnDevices;
using Examples = OnDevices;
using LatticeBoltzmann = OnDevices;
using Samples = OnDevices;
using SplitCavity = OnDevices;
using Yee = OnDevices;

ON_SYCL(Cavity);
ON_SYCL(Checkpoints);
ON_SYCL(ConjugateGradients);
ON_SYCL(Examples);
ON_SYCL(LatticeBoltzmann);
ON_SYCL(Samples);
ON_SYCL(SplitCavity);
ON_SYCL(Yee);

ON_SYCL(Answers);
ON_SYCL(Failures);
ON_SYCL(SameBits);

}  // namespace
}  // namespace yoke::test
