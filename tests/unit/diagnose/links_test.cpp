#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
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
  const BackendStatus built = backends().front();
  if (built.devices.empty()) GTEST_SKIP() << "no GPU";
  expect_sound_links(devices("gpu:0/2"));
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

using Effect = LinkFault::Effect;
using By = LinkFault::Mechanism;

Simulation faulty_pair(const LinkFault& fault) { return Simulation(Machine(2), {.faults = {fault}}); }

/// The states of copy, load and store.
std::string states(const Simulation& simulation, int from, int to) {
  const std::vector<Device> all = simulation.devices();
  LinkProbe probe;
  std::string words;
  for (const Mechanism mechanism : all_mechanisms) {
    words += words.empty() ? "" : " ";
    words += to_string(probe.check(all[from], all[to], mechanism).state);
  }
  return words;
}

TEST(Faults, AnAdvertisedLinkThatCorruptsIsFoundInItsDirection) {
  for (const Effect effect : {Effect::corrupt, Effect::drop}) {
    const Simulation simulation = faulty_pair({.from = 0, .to = 1, .effect = effect});
    EXPECT_EQ(states(simulation, 0, 1), "corrupt corrupt corrupt");
    EXPECT_EQ(states(simulation, 1, 0), "direct direct direct");
    EXPECT_TRUE(simulation.violations().empty());
  }
}

TEST(Faults, MechanismsAreCheckedApartAndOverMegabytes) {
  EXPECT_EQ(states(faulty_pair({0, 1, Effect::corrupt, By::load, 32 << 10}), 0, 1), "direct corrupt direct");
  EXPECT_EQ(states(faulty_pair({0, 1, Effect::corrupt, By::store, 3 << 20}), 0, 1), "direct direct corrupt");
  const std::vector<Device> pair = faulty_pair({0, 1, Effect::corrupt, By::load, 32 << 10}).devices();
  EXPECT_EQ(LinkProbe().check(pair[0], pair[1], Mechanism::load).detail,
            "4.0 MiB of 4.0 MiB arrived wrong, from byte 32768 on");
}

TEST(Faults, ACopyThatMovesNothingIsNeverABandwidth) {
  const std::vector<Device> pair = faulty_pair({0, 1, Effect::drop, By::copy}).devices();
  BandwidthMeter meter({.bytes = 1 << 16});
  const LinkSpeed dropped = meter.direct(pair[0], pair[1], Mechanism::copy);
  EXPECT_EQ(dropped.verdict.state, LinkState::corrupt);
  EXPECT_FALSE(dropped.gb_per_second || dropped.both_ways_gb_per_second || dropped.latency_microseconds);
  const LinkSpeed opposite = meter.direct(pair[1], pair[0], Mechanism::copy);
  EXPECT_TRUE(opposite.gb_per_second && !opposite.both_ways_gb_per_second);
  EXPECT_TRUE(meter.staged(pair[0], pair[1]).gb_per_second);
}

TEST(Faults, AHangNamesThePairAndTheUsualCausesAndTheProbeStaysUsable) {
  const std::vector<Device> pair = faulty_pair({1, 0, Effect::hang, By::store}).devices();
  LinkProbe probe(4096);
  std::string message;
  try {
    (void)probe.check(pair[1], pair[0], Mechanism::store);
  } catch (const Timeout& hang) {
    message = hang.what();
  }
  for (const char* part : {"store from sim:1 to sim:0", "ACS", "IOMMU"}) {
    EXPECT_NE(message.find(part), std::string::npos) << message;
  }
  EXPECT_EQ(probe.check(pair[1], pair[0], Mechanism::copy).state, LinkState::direct);
}

TEST(Faults, ACopyThatWorksWithoutAccessIsStagedAndAccessIsNoGroup) {
  const Simulation chain(Machine::from_peer_matrix({{true, true, false}, {true, true, true}, {false, true, true}}));
  EXPECT_EQ(states(chain, 0, 1), "direct direct direct");
  EXPECT_EQ(states(chain, 1, 2), "direct direct direct");
  EXPECT_EQ(states(chain, 0, 2), "staged staged staged");
  EXPECT_EQ(chain.bytes_sent(0, 2), 0U);
}

TEST(Faults, AccessThatFailsToBeEnabledIsStagedWithTheCause) {
  const Simulation simulation = faulty_pair({0, 1, Effect::refuse});
  EXPECT_EQ(states(simulation, 0, 1), "staged direct staged");
  EXPECT_EQ(states(simulation, 1, 0), "direct staged direct");
  const std::vector<Device> pair = simulation.devices();
  EXPECT_NE(LinkProbe(4).check(pair[0], pair[1], Mechanism::copy).detail.find("failed"), std::string::npos);
}

TEST(Faults, ProbingUsesUpNoneOfADevicesPeers) {
  const std::vector<Device> ten = Simulation(Machine(10), {.peer_limit = 8}).devices();
  LinkProbe probe(4096);
  for (int peer = 1; peer < 10; ++peer) {
    EXPECT_EQ(probe.check(ten[0], ten[peer], Mechanism::copy).state, LinkState::direct) << peer;
  }
  const MemoryPool in_use(ten[0]);
  for (int peer = 1; peer < 9; ++peer) in_use.enable_access(ten[peer]);
  EXPECT_EQ(probe.check(ten[0], ten[9], Mechanism::copy).state, LinkState::staged);
}

TEST(Links, TheMeterRecoversTheBandwidthsOfAModel) {
  const std::vector<Device> pair = Simulation(Machine::from_lane_matrix({{0, 2}, {2, 0}})).devices();
  BandwidthMeter meter({.bytes = 8 << 20, .rounds = 1, .max_batch = 2});
  const LinkSpeed direct = meter.direct(pair[0], pair[1], Mechanism::copy);
  EXPECT_NEAR(direct.gb_per_second.value_or(0), 50, 1);
  EXPECT_NEAR(direct.both_ways_gb_per_second.value_or(0), 100, 2);
  EXPECT_NEAR(meter.to_host(pair[1]).gb_per_second.value_or(0), 12.5, 0.25);
  EXPECT_LT(meter.staged(pair[0], pair[1]).gb_per_second.value_or(99), 12.5);
}

}  // namespace
}  // namespace yoke
