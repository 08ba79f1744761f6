// Teams and the one-process transports on simulated machines, whose every missing wait and forbidden access is an
// error.

#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/comm/detail/transport.hpp>

#include "conformance/support.hpp"
#include "unit/comm/trial.hpp"

namespace yoke::test {
namespace {

using Effect = LinkFault::Effect;

constexpr const char* copies = "multi_threaded_copy";
constexpr const char* stores = "multi_threaded_p2p";
constexpr const char* loads = "multi_threaded_um";

std::vector<DevicePair> both_ways(std::initializer_list<DevicePair> pairs) {
  std::vector<DevicePair> all;
  for (const DevicePair pair : pairs) all.insert(all.end(), {pair, {pair.to, pair.from}});
  return all;
}

int count(const Notices& notices, const std::string& words) {
  int found = 0;
  for (auto at = notices.text().find(words); at != std::string::npos; at = notices.text().find(words, at + 1)) ++found;
  return found;
}

struct Simulated {
  explicit Simulated(const Machine& machine, const SimOptions& options = {})
      : world(machine, options), team(make_team(world.devices())) {}

  [[nodiscard]] std::string run(const char* model, const Trial& trial, const ModelFlags& flags = {}) const {
    return run_trial(team, *team.transport(find_model(model), flags), trial);
  }
  [[nodiscard]] std::string_view automatic() const { return team.choose_model("auto").name; }

  Simulation world;
  Team team;
};

TEST(Simulated, EveryTransportIsRightInHostileOrders) {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    const Simulated sim(Machine::on_switch(2 + static_cast<int>(seed % 3), 6), {.seed = seed});
    const Trial trial{.seed = seed, .opened = seed % 2 == 0, .issue = static_cast<Issue>(seed / 2 % 2), .rounds = 4};
    for (const char* model : {copies, stores, loads})
      EXPECT_EQ(sim.run(model, trial), "") << model << ", seed " << seed;
    EXPECT_EQ(sim.run("single_threaded_copy", trial, {.nop2p = true}), "") << "seed " << seed;
    EXPECT_EQ(sim.world.violations(), std::vector<std::string>{});
  }
}

TEST(Simulated, CopiesAreDirectExactlyWhereThereIsAccess) {
  for (unsigned matrix = 0; matrix < 64; ++matrix) {
    std::vector access(3, std::vector<bool>(3));
    const std::vector<DevicePair> pairs = both_ways({{0, 1}, {1, 2}, {0, 2}});
    for (std::size_t bit = 0; bit < pairs.size(); ++bit) access[pairs[bit].from][pairs[bit].to] = (matrix >> bit) & 1U;
    const Simulated sim(Machine::from_peer_matrix(access), {.seed = matrix});
    ASSERT_EQ(sim.run(copies, {.seed = matrix, .opened = matrix % 2 == 0, .rounds = 3, .pairs = pairs}), "") << matrix;
    for (const auto [from, to] : pairs) EXPECT_EQ(sim.world.bytes_sent(from, to) > 0, access[from][to]) << matrix;
  }
}

TEST(Simulated, CopiesAndManagedMemoryAreRightUnderRandomPeerMatrices) {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    std::mt19937 random(seed);
    std::vector access(5, std::vector<bool>(5));
    for (int i = 0; i < 25; ++i) access[i / 5][i % 5] = random() % 3 == 0;
    const Simulated sim(Machine::from_peer_matrix(access), {.seed = seed});
    for (const char* model : {copies, loads}) EXPECT_EQ(sim.run(model, {.seed = seed, .opened = seed % 2 == 0}), "");
  }
}

TEST(Simulated, DroppingAPhaseIsReported) {
  for (const char* model : {copies, stores, loads}) {
    for (const Omit omit : {Omit::open, Omit::receive}) {
      const Simulated sim(Machine(2));
      // One way only: in a symmetric exchange, one round's waits can stand in for the next's.
      const Trial trial{.pairs = {{0, 1}}, .omit = omit};
      if (model == loads && omit == Omit::receive) {
        EXPECT_NE(sim.run(model, trial), "");  // the data is not late: it never moves
      } else {
        EXPECT_THROW(std::ignore = sim.run(model, trial), SimViolation) << model << static_cast<int>(omit);
      }
    }
  }
}

TEST(Simulated, PeerStoresWaitOnceForEachNeighbour) {
  const Simulated sim(Machine(4));
  const Trial ring{.opened = false, .rounds = 10, .pairs = both_ways({{0, 1}, {1, 2}, {2, 3}, {3, 0}})};
  ASSERT_EQ(sim.run(stores, ring), "");
  const std::size_t before = sim.world.waits();
  ASSERT_EQ(sim.run(stores, ring), "");
  EXPECT_EQ(sim.world.waits() - before, 10U * 4 * 2);
}

TEST(Simulated, Nop2pUsesNoLink) {
  const Simulated sim(Machine(2));
  EXPECT_EQ(sim.run("single_threaded_copy", {.pairs = both_ways({{0, 1}})}, {.nop2p = true}), "");
  EXPECT_EQ(sim.world.bytes_sent(0, 1) + sim.world.bytes_sent(1, 0), 0U);
}

TEST(Simulated, MpiStagesWithANoticeWhereItCannotReachTheDevice) {
  const Simulated sim(Machine(1));
  if (const std::string reason = sim.team.obstacle(find_model("mpi")); !reason.empty()) GTEST_SKIP() << reason;
  const Notices notices;
  for (const bool opened : {true, false}) EXPECT_EQ(sim.run("mpi", {.seed = 5, .opened = opened}), "");
  EXPECT_EQ(count(notices, "not CUDA-aware"), 1);
}

TEST(FaultyLinks, ACorruptOrRefusedDirectionIsStagedWithOneNotice) {
  for (const Effect effect : {Effect::corrupt, Effect::drop, Effect::refuse}) {
    const Simulated sim(Machine(2), {.faults = {{.from = 0, .to = 1, .effect = effect}}});
    const Notices notices;
    EXPECT_EQ(sim.run(copies, {.opened = false, .pairs = both_ways({{0, 1}})}), "");
    EXPECT_EQ(count(notices, "from sim:0 to sim:1"), 1);
    EXPECT_EQ(count(notices, "from sim:1 to sim:0"), 0);
    EXPECT_NE(sim.team.transport(find_model(copies), {})->describe().find("staged"), std::string::npos);
  }
}

TEST(FaultyLinks, OnlyTheModelsThatNeedTheBadMechanismAreRefused) {
  const Trial trial{.pairs = both_ways({{0, 1}})};
  for (const auto mechanism : {LinkFault::Mechanism::store, LinkFault::Mechanism::load}) {
    const bool bad_stores = mechanism == LinkFault::Mechanism::store;
    const Simulated sim(Machine(2), {.faults = {{.from = 1, .to = 0, .mechanism = mechanism, .after_bytes = 32768}}});
    EXPECT_TRUE(throws<Unavailable>([&] { std::ignore = sim.run(bad_stores ? stores : loads, trial); },
                                    "from sim:1 to sim:0 is corrupt"));
    EXPECT_EQ(sim.run(bad_stores ? loads : stores, trial), "");
    EXPECT_EQ(sim.run(copies, trial), "");
    EXPECT_EQ(sim.automatic(), bad_stores ? "multi_threaded_copy_overlap" : "multi_threaded_p2p_opt");
  }
}

TEST(FaultyLinks, AutoChecksTheLinksInUseBeforeItChooses) {
  const SimOptions options{.faults = {{.from = 0, .to = 2}}};
  EXPECT_EQ(Simulated(Machine(3), options).automatic(), "multi_threaded_copy_overlap");
  const Simulated four(Machine(4), options);
  EXPECT_EQ(four.automatic(), "multi_threaded_p2p_opt");
  EXPECT_EQ(four.team.choose_model("auto", {}, both_ways({{0, 2}})).name, "multi_threaded_copy_overlap");
  EXPECT_EQ(four.automatic(), "multi_threaded_copy_overlap");
}

TEST(FaultyLinks, AHangNamesThePair) {
  const Simulated sim(Machine(2), {.faults = {{.from = 0, .to = 1, .effect = Effect::hang}}});
  const Notices quiet;
  EXPECT_TRUE(throws<Timeout>([&] { std::ignore = sim.run(stores, {.pairs = {{0, 1}}}); }, "from sim:0 to sim:1"));
}

TEST(FaultyLinks, TenDevicesWithEightPeersEach) {
  const Simulated sim(Machine(10), {.peer_limit = 8});
  const Notices notices;
  Trial star{.rounds = 2};
  for (int device = 1; device < 10; ++device) star.pairs.push_back({0, device});
  EXPECT_EQ(sim.run(copies, star), "");
  EXPECT_EQ(count(notices, "staged through the host"), 1);
  EXPECT_EQ(sim.world.bytes_sent(1, 2), 0U) << "a pair that is not in use was probed";
}

TEST(FaultyLinks, AccessIsNotTransitive) {
  const Simulated sim(Machine::from_peer_matrix({{true, true, false}, {true, true, true}, {false, true, true}}));
  EXPECT_EQ(sim.run(stores, {.pairs = both_ways({{0, 1}, {1, 2}})}), "");
  EXPECT_TRUE(throws<Unavailable>([&] { std::ignore = sim.run(stores, {.pairs = {{0, 2}}}); },
                                  "sim:0 has no peer access to sim:2"));
  EXPECT_EQ(sim.automatic(), "multi_threaded_copy_overlap");
}

TEST(Team, RunningOutOfMemoryOnOneDeviceLeaksNothing) {
  constexpr std::size_t mib = 1 << 20;
  const Simulated sim(Machine(2), {.memory_bytes = 8 * mib});
  const auto transport = sim.team.transport(find_model(copies), {});
  EXPECT_TRUE(throws<OutOfMemory>([&] { std::ignore = transport->allocate(std::vector{6 * mib, 9 * mib}); }, "sim:1"));
  EXPECT_NE(transport->allocate(std::vector{8 * mib, 8 * mib}), nullptr);
}

TEST(Team, ChoosesAModelThatTakesTheFlags) {
  const Team team = make_team(devices("cpu/2"));
  EXPECT_EQ(team.choose_model("auto", {.nop2p = true}).name, "single_threaded_copy");
  EXPECT_EQ(make_team(devices("cpu")).choose_model("auto").name, "single_gpu");
  const auto refuses = [&](const char* name, ModelFlags flags, const char* words) {
    return throws<InputError>([&] { std::ignore = team.choose_model(name, flags); }, words);
  };
  EXPECT_TRUE(refuses(stores, {.nop2p = true}, "-nop2p, which is for single_threaded_copy"));
  EXPECT_TRUE(refuses("auto", {.use_hp_streams = true}, "mpi_overlap cannot run: it needs a process for each device"));
  EXPECT_TRUE(refuses("auto", {.nop2p = true, .use_mc_red = true}, "no model takes"));
  EXPECT_TRUE(refuses("ncll", {}, "nccl_graphs"));
}

TEST(Team, SharesATransportBetweenModelsThatMoveDataAlike) {
  const Team team = make_team(devices("cpu/2"));
  const Model& single = find_model("single_threaded_copy");
  EXPECT_EQ(team.transport(single, {}), team.transport(find_model(copies), {}));
  EXPECT_NE(team.transport(single, {}), team.transport(single, {.nop2p = true}));
}

TEST(Team, RefusesAWrongListOfDevices) {
  const Device cpu = devices("cpu").front();
  const auto refuses = [](const std::vector<Device>& list, const char* words) {
    return throws<InputError>([&] { make_team(list); }, words);
  };
  EXPECT_TRUE(refuses({}, "at least one"));
  EXPECT_TRUE(refuses({cpu, cpu}, "twice"));
  EXPECT_TRUE(refuses({cpu, Simulation(Machine(1)).devices().front()}, "different back ends"));
}

TEST(Team, ModelsBandwidthsFromTheWiring) {
  const Simulated sim(Machine::from_lane_matrix({{0, 2, 0}, {2, 0, 1}, {0, 1, 0}}));
  const auto& bandwidths = sim.team.link_bandwidths();
  EXPECT_EQ(bandwidths[0][1], 50e9);
  EXPECT_EQ(bandwidths[2][1], 25e9);
  EXPECT_LT(bandwidths[0][2], 25e9);
}

}  // namespace
}  // namespace yoke::test
