#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/comm/link_probe.hpp>
#include <yoke/core/error.hpp>
#include <yoke/diagnose/bandwidth.hpp>

#include "comm/checked_transfer.hpp"

namespace yoke {
namespace {

void expect_sound_links(const std::vector<Device>& pair) {
  LinkProbe probe;
  BandwidthMeter meter({.bytes = 100'001, .rounds = 1, .max_batch = 1});
  std::vector speeds{meter.staged(pair[0], pair[1]), meter.from_host(pair[1]), meter.to_host(pair[0])};
  EXPECT_EQ(speeds.front().verdict.state, LinkState::staged);
  for (const Mechanism mechanism : all_mechanisms) {
    EXPECT_EQ(probe.check(pair[0], pair[1], mechanism).state, LinkState::direct);
    EXPECT_EQ(probe.check(pair[1], pair[0], mechanism).state, LinkState::direct);
    speeds.push_back(meter.direct(pair[1], pair[0], mechanism));
  }
  for (const LinkSpeed& speed : speeds) {
    EXPECT_TRUE(speed.gb_per_second && speed.both_ways_gb_per_second && speed.latency_microseconds)
        << speed.verdict.detail;
  }
}

TEST(Links, PartitionsOfTheCpuAreSound) { expect_sound_links(devices("cpu/2")); }

TEST(Links, PartitionsOfAGpuAreSound) {
  const BackendStatus cuda = backends().front();
  if (cuda.name != "cuda" || cuda.devices.empty()) GTEST_SKIP() << "no GPU";
  expect_sound_links(devices("cuda:0/2"));
}

TEST(Links, DataOfAnEarlierTransferDoesNotPassForANewOne) {
  const std::vector<Device> pair = devices("cpu/2");
  const auto rig = std::make_shared<detail::TransferRig>(4096);
  detail::CheckedTransfer transfer(*rig, rig->endpoint(pair[0]), rig->endpoint(pair[1]), Mechanism::copy);
  ASSERT_EQ(transfer.check().state, LinkState::direct);
  transfer.arm(4096);
  EXPECT_EQ(transfer.verify().detail, "4.0 KiB of 4.0 KiB never arrived, from byte 0 on");

  transfer.issue();
  fill_bytes(rig->endpoint(pair[1]).incoming.data() + 4088, std::byte{0}, 8, transfer.stream());
  EXPECT_EQ(transfer.verify().detail, "8 B of 4.0 KiB arrived as zeros, from byte 4088 on");
  EXPECT_THROW(LinkProbe(0), InputError);
}

}  // namespace
}  // namespace yoke
