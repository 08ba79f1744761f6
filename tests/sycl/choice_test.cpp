// Machines with several SYCL platforms, as their platforms would show them.

#include <gtest/gtest.h>

#include "backends/sycl/choice.hpp"

namespace yoke::sycl_backend {
namespace {

using enum PlatformDevice::Kind;
using Positions = std::vector<std::size_t>;

constexpr std::uint32_t intel = 0x8086;
constexpr std::uint32_t nvidia = 0x10de;

TEST(SyclChoice, AGpuOfTwoPlatformsIsListedOnceAndNotByOpenCl) {
  const PlatformDevice candidates[] = {{0, true, cpu, intel, "Xeon", "", "", 512},
                                       {1, true, discrete_gpu, intel, "Max", "x", "0000:9a:00.0", 48},
                                       {1, true, discrete_gpu, intel, "Max", "b", "", 48},
                                       {2, false, discrete_gpu, intel, "Max", "b", "0000:29:00.0", 48},
                                       {2, false, discrete_gpu, intel, "Max", "a", "0000:9a:00.0", 48},
                                       {3, false, cpu, 0, "Native CPU", "", "", 512}};
  const Choice choice = choose(candidates);
  EXPECT_EQ(choice.listed, (Positions{3, 4, 5}));
  EXPECT_EQ(choice.defaults, 2);
}

TEST(SyclChoice, TwinsWithoutIdentitiesAreMatchedInOrder) {
  const PlatformDevice candidates[] = {{0, true, discrete_gpu, intel, "Arc"},
                                       {0, true, discrete_gpu, intel, "Arc"},
                                       {0, true, discrete_gpu, intel, "Arc"},
                                       {1, false, discrete_gpu, intel, "Arc"},
                                       {1, false, discrete_gpu, intel, "Arc"}};
  EXPECT_EQ(choose(candidates).listed, (Positions{3, 4, 2}));
}

TEST(SyclChoice, TheDefaultsAreOneVendorsDiscreteGpusEvenWithAPlatformEach) {
  const PlatformDevice candidates[] = {{0, false, integrated_gpu, intel, "UHD", "i", "", 128},
                                       {0, false, discrete_gpu, intel, "Arc", "a", "", 16},
                                       {1, false, discrete_gpu, nvidia, "RTX", "m", "", 12},
                                       {2, false, discrete_gpu, nvidia, "RTX", "n", "", 12}};
  const Choice choice = choose(candidates);
  EXPECT_EQ(choice.listed, (Positions{2, 3, 1, 0}));
  EXPECT_EQ(choice.defaults, 2);
  EXPECT_EQ(choose({}).defaults, 0);
}

}  // namespace
}  // namespace yoke::sycl_backend
