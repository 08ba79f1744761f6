// Faulty and partial wiring, as users of other multi-GPU libraries have met it.

#include <algorithm>
#include <cstring>

#include <yoke/assembly/simulation.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "conformance/support.hpp"

namespace yoke::test {
namespace {

using Effect = LinkFault::Effect;
using Mechanism = LinkFault::Mechanism;

constexpr std::size_t size = 4096;

/// Random data on one device, and a target full of ones on another.
struct Move {
  Move(const Device& driver, const Device& from, const Device& to, std::size_t bytes = size)
      : stream(driver), pools{MemoryPool(from), MemoryPool(to)}, data(random_bytes(bytes, 1)) {
    source = Buffer(pools[0], bytes, stream);
    target = Buffer(pools[1], bytes, stream);
    upload(source.data(), data, stream);
    upload(target.data(), Bytes(bytes, 1), stream);
  }

  void enable_access() const {
    for (const MemoryPool& pool : pools) pool.enable_access(stream.device());
  }
  [[nodiscard]] Route route() const { return copy_route(target.data(), source.data(), stream); }
  [[nodiscard]] BoxCopy box() const { return {.to = target.data(), .from = source.data(), .extent = {data.size()}}; }
  [[nodiscard]] Bytes arrived() const {
    stream.sync();
    return {target.data<unsigned char>(), target.data<unsigned char>() + data.size()};
  }
  [[nodiscard]] bool copies_right() const {
    copy(box(), stream);
    return arrived() == data;
  }

  Stream stream;
  std::array<MemoryPool, 2> pools;
  Bytes data;
  Buffer source;
  Buffer target;
};

/// What arrives when data goes from one device to another by one mechanism.
Bytes move_by(Mechanism mechanism, bool own_kernel, const Device& from, const Device& to) {
  const Move move(mechanism == Mechanism::load ? to : from, from, to);
  move.enable_access();
  const BoxCopy box = move.box();
  if (mechanism == Mechanism::copy) {
    copy(box, move.stream);
  } else if (own_kernel) {
    detail::launch(move.stream, {"move",
                                 1,
                                 [box](std::int64_t) { std::memcpy(box.to, box.from, size); },
                                 {{box.from, {}, {size}, false}, {box.to, {}, {size}, true}}});
  } else {
    copy_by_kernel({&box, 1}, move.stream);
  }
  const Bytes arrived = move.arrived();
  EXPECT_EQ(std::memcmp(box.from, move.data.data(), size), 0) << "the source must be left as it was";
  return arrived;
}

TEST(SimFaults, CorruptionHitsOneMechanismInOneDirectionPastItsThreshold) {
  constexpr std::size_t sound = 1000;
  const Bytes sent = random_bytes(size, 1);
  const std::array mechanisms{Mechanism::copy, Mechanism::load, Mechanism::store};
  for (const Mechanism broken : mechanisms) {
    const auto devices = Simulation(Machine(2), {.faults = {{0, 1, Effect::corrupt, broken, sound}}}).devices();
    for (const Mechanism used : mechanisms) {
      for (const bool own_kernel : {false, true}) {
        EXPECT_EQ(move_by(used, own_kernel, devices[1], devices[0]), sent);
        const Bytes arrived = move_by(used, own_kernel, devices[0], devices[1]);
        for (std::size_t at = 0; at < size; ++at) ASSERT_EQ(arrived[at] == sent[at], used != broken || at < sound);
      }
    }
  }
}

TEST(SimFaults, ADroppedCopyMovesNothingAndStagingGoesAroundIt) {
  const auto devices = Simulation(Machine(2), {.faults = {{0, 1, Effect::drop}}}).devices();
  EXPECT_EQ(move_by(Mechanism::copy, false, devices[0], devices[1]), Bytes(size, 1));
  EXPECT_EQ(move_by(Mechanism::store, true, devices[0], devices[1]), Bytes(size, 1));
  EXPECT_EQ(move_by(Mechanism::load, true, devices[0], devices[1]), Bytes(size, 0));

  const Move move(devices[0], devices[0], devices[1]);
  move.enable_access();
  copy_staged(move.box(), move.stream);
  EXPECT_EQ(move.arrived(), move.data);
}

TEST(SimFaults, AHangTimesOutWhoeverWaitsForIt) {
  const auto devices = Simulation(Machine(3), {.faults = {{0, 1, Effect::hang}}}).devices();
  const Move move(devices[0], devices[0], devices[1]);
  move.enable_access();
  const Stream waiter(devices[1]);
  const Event before = move.stream.record();
  copy(move.box(), move.stream);
  waiter.wait(move.stream.record());
  before.sync();
  EXPECT_FALSE(waiter.is_done());
  EXPECT_TRUE(throws<Timeout>([&] { waiter.sync(); }, "sim:1 did not finish"));
  EXPECT_TRUE(throws<Timeout>([&] { move.stream.sync(); }, "sim:0 did not finish"));
  EXPECT_TRUE(Move(devices[2], devices[2], devices[1]).copies_right());
}

TEST(SimFaults, WithoutPeerAccessEvenFourBytesAreStagedAndReportedSo) {
  const Simulation simulation(Machine(2, Link::pcie(false)));
  const auto devices = simulation.devices();
  for (const std::size_t bytes : {std::size_t{4}, std::size_t{5} << 20}) {
    const Move move(devices[0], devices[0], devices[1], bytes);
    EXPECT_TRUE(throws<Unavailable>([&] { move.enable_access(); }, "sim:0 has no peer access to sim:1"));
    EXPECT_EQ(move.route(), Route::staged);
    EXPECT_TRUE(move.copies_right());
  }
  EXPECT_EQ(simulation.bytes_sent(0, 1), 0);
}

TEST(SimFaults, WhenEnablingFailsInOneDirectionThatDirectionIsStaged) {
  const Simulation simulation(Machine(2), {.faults = {{0, 1, Effect::refuse}}});
  const auto devices = simulation.devices();
  const Move there(devices[0], devices[0], devices[1]);
  const Move back(devices[1], devices[1], devices[0]);
  EXPECT_TRUE(devices[0].has_peer_access_to(devices[1]));
  EXPECT_TRUE(throws<DeviceError>([&] { there.enable_access(); }, "enabling access from sim:0 failed"));
  back.enable_access();
  EXPECT_EQ(there.route(), Route::staged);
  EXPECT_EQ(back.route(), Route::direct);
  EXPECT_TRUE(there.copies_right() && back.copies_right());
  EXPECT_EQ(simulation.bytes_sent(0, 1), 0);
  EXPECT_EQ(simulation.bytes_sent(1, 0), size);
}

TEST(SimFaults, OfTenDevicesWithEightPeersEachTheNinthIsStaged) {
  const auto devices = Simulation(Machine(10), {.peer_limit = 8}).devices();
  std::vector<std::unique_ptr<Move>> moves;
  for (int peer = 1; peer < 10; ++peer) moves.push_back(std::make_unique<Move>(devices[0], devices[0], devices[peer]));
  for (int peer = 0; peer < 8; ++peer) moves[peer]->enable_access();
  EXPECT_TRUE(throws<DeviceError>([&] { moves[8]->enable_access(); }, "sim:0 has reached its limit of 8 peers"));
  EXPECT_EQ(moves[8]->route(), Route::staged);
  for (const auto& move : moves) EXPECT_TRUE(move->copies_right());

  moves[0].reset();
  moves[8]->enable_access();
  EXPECT_EQ(moves[8]->route(), Route::direct);
}

TEST(SimFaults, AccessIsDirectedAndNotTransitive) {
  Machine machine(5, Link::pcie(false));
  machine.connect(0, 3, Link::pcie(true));
  machine.connect(3, 4, Link::pcie(true));
  machine.link(0, 1).peer_access = true;
  const auto devices = Simulation(machine).devices();
  EXPECT_FALSE(devices[0].has_peer_access_to(devices[4]));
  EXPECT_TRUE(devices[0].has_peer_access_to(devices[1]));
  EXPECT_FALSE(devices[1].has_peer_access_to(devices[0]));
  EXPECT_TRUE(devices[0].peers() == std::vector{devices[3]});
  EXPECT_TRUE(devices[3].peers() == (std::vector{devices[0], devices[4]}));
}

TEST(SimFaults, AnyDeviceCopiesBetweenAnyTwoUnderEveryPeerMatrixOfThree) {
  for (unsigned matrix = 0; matrix < 64; ++matrix) {
    Machine machine(3);
    for (int link = 0; link < 6; ++link) {
      machine.link(link / 2, (link / 2 + 1 + link % 2) % 3).peer_access = (matrix >> link & 1) != 0;
    }
    const auto devices = Simulation(machine, {.seed = matrix}).devices();
    for (int trio = 0; trio < 27; ++trio) {
      const int driver = trio / 9;
      const int from = trio / 3 % 3;
      const int to = trio % 3;
      const Move move(devices[driver], devices[from], devices[to], 16);
      for (const MemoryPool& pool : move.pools) {
        if (devices[driver].has_peer_access_to(pool.device())) pool.enable_access(devices[driver]);
      }
      const bool direct =
          from == to || (machine.link(driver, from).peer_access && machine.link(driver, to).peer_access);
      ASSERT_EQ(move.route() == Route::direct, direct) << matrix << " " << trio;
      ASSERT_TRUE(move.copies_right()) << matrix << " " << trio;
    }
  }
}

TEST(SimFaults, AFaultNeedsALink) {
  EXPECT_TRUE(throws<InputError>([] { Simulation(Machine(2), {.faults = {{0, 2}}}); }, "no link from 0 to 2"));
}

}  // namespace
}  // namespace yoke::test
