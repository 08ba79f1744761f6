#include <cstdlib>

#include <gmock/gmock.h>

#include "unit/fake_driver/nvtx.hpp"
#include "unit/fake_driver/support.hpp"

namespace yoke::test {
namespace {

TEST(FakeCuda, AProfilerSeesRangesNested) {
  const Device device = open_devices().back();
  take_nvtx_calls();
  {
    const detail::TraceRange outer(device, "outer");
    const detail::TraceRange inner(device, "inner");
  }
  EXPECT_EQ(take_nvtx_calls(), (std::vector<std::string>{"outer", "inner", "", ""}));
}

TEST(FakeCuda, ListingDevicesMakesNoContext) {
  const std::vector<Device> devices = open_devices();
  EXPECT_EQ(devices[0].peers().size(), 2);
  EXPECT_EQ(pointer_info(&devices).kind, MemoryKind::pageable);
  EXPECT_TRUE(fake::state().retains.empty());
  const Stream stream(devices[2]);
  EXPECT_EQ(fake::state().retains, (std::map<int, int>{{2, 1}}));
}

TEST(FakeCuda, TheVisibilityMaskIsLeftToTheDriver) {
  const auto open_under = [](const char* mask, const std::vector<int>& visible) {
    setenv("CUDA_VISIBLE_DEVICES", mask, 1);
    fake::reset({.visible = visible});
    return open_devices();
  };
  for (const char* mask : {"MIG-1a2b3c4d-0000-5000-8000-0123456789ab", "GPU-07"}) {
    const Device only = open_under(mask, {7}).at(0);
    EXPECT_EQ(only.label(), "cuda:0");
    EXPECT_EQ(only.info().uuid, "GPU-07000000-0000-0000-0000-0000000000fe");
  }
  EXPECT_EQ(open_under("1,0", {1, 0}).at(0).info().pci_address, "0000:a1:00.0");
  EXPECT_TRUE(throws<Unavailable>([&] { open_under("", {}); }, "no GPU is visible with CUDA_VISIBLE_DEVICES=\"\""));
  fake::reset({.start = cudaErrorInsufficientDriver});
  EXPECT_TRUE(throws<Unavailable>(open_devices, "no NVIDIA driver"));
}

TEST(FakeCuda, AnOlderDriverKeepsItsGpusAndRefusesOnlyWhatItLacks) {
  for (const unsigned version : {12000, 12020, 12040}) {  // drivers 525, 535 and 550
    fake::reset({.driver_version = version});
    const Device gpu = open_devices().front();
    const Buffer memory(gpu, 64);
    launch_on(Stream(gpu), touching_kernel(), memory.data());
    EXPECT_THAT([&] { split(gpu, 2); }, testing::ThrowsMessage<Unavailable>(testing::HasSubstr("CUDA 12.5 or later")));
    EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
  }
}

TEST(FakeCuda, PartitionsGetAllTheMultiprocessorsThatTheDriverAllows) {
  const auto shares = [](int count) {
    std::vector<int> all;
    for (const Device& part : split(open_devices().front(), count)) all.push_back(part.info().processors);
    return all;
  };
  EXPECT_EQ(shares(8), (std::vector{18, 18, 16, 16, 16, 16, 16, 16}));
  EXPECT_TRUE(throws<InputError>([&] { shares(67); }, "cuda:0 splits into at most 66 parts"));
  fake::state().setup.joins_groups = false;
  const Notices notices;
  EXPECT_EQ(shares(8), std::vector(8, 16));
  EXPECT_NE(notices.text().find("made equal"), std::string::npos);

  const Stream urgent(split(open_devices().front(), 2).front(), Stream::Priority::high);
  EXPECT_LT(static_cast<cudaStream_t>(urgent.native())->priority, 0);
  EXPECT_NE(static_cast<cudaStream_t>(urgent.native())->partition, nullptr);
}

}  // namespace
}  // namespace yoke::test
