#include <bit>
#include <cstdlib>

#include <gmock/gmock.h>

#include "comm/one_process.hpp"
#include "comm/team_impl.hpp"
#include "transports/copy/copy.hpp"
#include "transports/managed/managed.hpp"
#include "transports/peer_store/peer_store.hpp"
#include "tune/key.hpp"
#include "unit/fake_driver/support.hpp"

namespace yoke::test {
namespace {

/// Sets the two variables, or unsets those that are null, and has the fake show the GPUs that ROCm would of four.
std::vector<Device> open_under(const char* rocr, const char* hip) {
  std::vector<int> visible{0, 1, 2, 3};
  for (const auto& [name, mask] : {std::pair("ROCR_VISIBLE_DEVICES", rocr), std::pair("HIP_VISIBLE_DEVICES", hip)}) {
    mask != nullptr ? setenv(name, mask, 1) : unsetenv(name);
    if (mask == nullptr) continue;
    // The second counts among those that the first leaves, and an empty one hides all.
    std::vector<int> chosen;
    for (const char digit : std::string(mask)) {
      if (digit != ',') chosen.push_back(visible.at(digit - '0'));
    }
    visible = chosen;
  }
  fake::reset({.visible = visible});
  return open_devices();
}

std::string key_under(const char* rocr, const char* hip) {
  const Notices that_these_gpus_are_not_on_the_bus;
  auto team = std::make_shared<detail::TeamImpl>();
  team->members = std::make_shared<detail::Members>(open_under(rocr, hip), detail::one_process());
  team->kinds = {detail::copy_transport(), detail::peer_store_transport(), detail::managed_transport()};
  team->model_bandwidths = [](const detail::Members& members) {
    return detail::Bandwidths(members.size(), std::vector<double>(members.size(), 1e10));
  };
  std::string text;
  for (const KeyPart& part : detail::machine_key(Team(team))) text += part.name + '=' + part.value + '\n';
  return text;
}

TEST(FakeHip, TheTunersKeyFollowsThePhysicalDevices) {
  const std::string second_pair = key_under("2,3", nullptr);
  EXPECT_THAT(second_pair, testing::HasSubstr("Fake at 0000:a3:00.0"));
  EXPECT_EQ(key_under(nullptr, "2,3"), second_pair);
  EXPECT_EQ(key_under("1,2,3", "1,2"), second_pair);
  EXPECT_EQ(key_under("2,3", "0,1"), second_pair);
  EXPECT_NE(key_under("0,1", "0,1"), second_pair);
  EXPECT_NE(key_under("3,2", nullptr), second_pair);
  const std::string all = key_under("0,1,2,3", nullptr);
  EXPECT_EQ(key_under(nullptr, nullptr), all);
  EXPECT_NE(all, second_pair);
}

TEST(FakeHip, WithoutAGpuBothMasksAreQuoted) {
  EXPECT_TRUE(throws<Unavailable>([] { open_under("", ""); },
                                  R"(no GPU is visible with ROCR_VISIBLE_DEVICES="" and HIP_VISIBLE_DEVICES="")"));
  EXPECT_TRUE(throws<Unavailable>([] { open_under(nullptr, ""); }, R"(visible with HIP_VISIBLE_DEVICES="")"));
  EXPECT_TRUE(throws<Unavailable>([] { open_under("2,3", ""); }, R"(ROCR_VISIBLE_DEVICES="2,3" and HIP_)"));
  EXPECT_EQ(open_under(nullptr, nullptr).size(), 4);
}

TEST(FakeHip, DevicesWithoutSerialNumbersOfTheirOwnAreStillToldApart) {
  EXPECT_EQ(open_devices().back().info().uuid, "GPU-02000000000000fe");
  for (const fake::Setup& setup : {fake::Setup{.has_serial_numbers = false}, fake::Setup{.are_slices = true}}) {
    fake::reset(setup);
    const std::vector<Device> devices = open_devices();
    EXPECT_NE(devices[0].info().uuid, devices[1].info().uuid);
  }
}

TEST(FakeHip, KernelsAreToldOfWavefrontsAndSharedMemory) {
  const detail::GpuTraits traits = detail::gpu_traits(open_devices().front());
  EXPECT_EQ(traits.architecture, 0x90a);
  EXPECT_EQ(traits.lanes, 64);
  EXPECT_EQ(traits.shared_bytes, 64 << 10);
  EXPECT_NEAR(traits.bytes_per_second, 0.9 * 1638.4e9, 1e9);  // of an MI210
}

TEST(FakeHip, PartitionsHaveEachComputeUnitOnce) {
  const Device whole = open_devices().back();
  std::vector<unsigned> taken(5);
  for (const Device& part : split(whole, 7)) {
    const Stream stream(part);
    int units = 0;
    for (std::size_t word = 0; word < taken.size(); ++word) {
      const unsigned mask = static_cast<hipStream_t>(stream.native())->compute_units.at(word);
      EXPECT_EQ(taken[word] & mask, 0);
      taken[word] |= mask;
      units += std::popcount(mask);
    }
    EXPECT_EQ(units, part.info().processors);
    EXPECT_NEAR(units, fake::multiprocessors / 7.0, 1);
  }
  EXPECT_THAT(taken, testing::ElementsAre(~0U, ~0U, ~0U, ~0U, 0xf));
  EXPECT_TRUE(throws<InputError>([&] { split(whole, 17); }, "hip:2 splits into at most 16 parts"));
}

TEST(FakeHip, AKernelFromAModuleIsLoadedOnceAndLaunchedAsOne) {
  const std::vector<Device> devices = open_devices();
  const void* const fakes = touching_kernel(0, 4 << 10).function;
  const std::string code(reinterpret_cast<const char*>(&fakes), sizeof fakes);
  const detail::GpuKernel kernel{detail::load_kernel(devices[1], code, "pass"), {256, 1, 1}, 60 << 10};
  EXPECT_EQ(detail::load_kernel(devices[1], code, "pass"), kernel.function);
  EXPECT_GT(detail::resident_blocks(devices[1], kernel), 0);
  EXPECT_EQ(detail::resident_blocks(devices[1], {kernel.function, kernel.block, 61 << 10}), 0);

  const Notices expected_from_cleanup;
  const Stream stream(devices[1]);
  const Buffer mine(devices[1], 1);
  const Buffer theirs(devices[0], 1);
  launch_on(stream, kernel, mine.data());
  stream.sync();
  launch_on(stream, kernel, theirs.data());
  EXPECT_TRUE(throws<DeviceError>([&] { stream.sync(); }, "hip:1: a stream's work failed: an illegal memory access"));
}

}  // namespace
}  // namespace yoke::test
