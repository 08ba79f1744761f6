// Also runs under mpirun, as the cases named Team.*, on the devices that YOKE_TEST_DEVICES names.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/collective/collectives.hpp>
#include <yoke/diagnose/collective_trial.hpp>
#include <yoke/plan/planner.hpp>

#include "conformance/support.hpp"
#include "machines.hpp"

namespace yoke::test {
namespace {

using enum CollectiveKind;

/// Every device's arrays on the host, and the local ones on their devices too.
template <class T>
struct Arrays {
  /// `owner` allocates the memory; without one, peers cannot reach it.
  Arrays(Team members, std::vector<std::vector<T>> inputs, std::size_t room, const Collectives* owner = nullptr)
      : team(std::move(members)), sent(std::move(inputs)) {
    for (int local = 0; local < std::ssize(team.local_devices()); ++local) {
      const Device& device = team.local_devices()[local];
      const std::vector<T>& input = sent[team.first_local() + local];
      const auto allocate = [&](std::size_t count) {
        buffers.push_back(owner ? owner->allocate(local, count * sizeof(T)) : Buffer(device, count * sizeof(T)));
        return std::span(buffers.back().template data<T>(), count);
      };
      const std::span<T> send = allocate(input.size());
      endpoints.push_back({send, allocate(room), Stream(device)});
      // Nothing waits for these but the collective.
      copy(send.data(), input.data(), send.size_bytes(), endpoints.back().stream);
      fill_bytes(endpoints.back().receive.data(), {}, room * sizeof(T), endpoints.back().stream);
    }
  }

  /// The rest of each array must still be zero.
  void expect(const std::function<std::vector<T>(int device)>& result) const {
    for (int device = team.first_local(); const auto& [send, receive, stream] : endpoints) {
      std::vector<T> found(receive.size());
      copy(found.data(), receive.data(), receive.size_bytes(), stream);
      fill_bytes(const_cast<T*>(send.data()), {}, send.size_bytes(), stream);  // which is now allowed
      stream.sync();
      std::vector<T> wanted = result(device++);
      wanted.resize(found.size());
      EXPECT_TRUE(found.empty() || std::memcmp(found.data(), wanted.data(), receive.size_bytes()) == 0) << device - 1;
    }
  }

  Team team;
  std::vector<std::vector<T>> sent;
  std::vector<Buffer> buffers;
  Endpoints<T> endpoints;
};

void check_exchange(const Team& team, Collectives& collectives, CollectiveKind kind, int root, std::mt19937& random,
                    bool reachable) {
  const int size = team.size();
  PairCounts counts(size);
  std::vector<std::size_t> with_root(size);
  std::vector<Bytes> sent(size);
  std::vector<Bytes> wanted(size);
  std::size_t room = 0;
  for (int pair = 0; pair < size * size; ++pair) {
    const auto [from, to] = std::div(pair, size);
    if (kind != all_to_all && (kind == gather ? to : from) != root) continue;
    constexpr std::array<unsigned, 4> most{1, 300, 5000, 20'000};
    const unsigned limit = most.at(random() % 4);
    with_root[kind == gather ? from : to] = counts(from, to) = random() % limit;
    const Bytes message = random_bytes(counts(from, to), random());
    sent[from].insert(sent[from].end(), message.begin(), message.end());
    wanted[to].insert(wanted[to].end(), message.begin(), message.end());
    room = std::max({room, wanted[to].size() + 9, sent[from].size()});
  }
  if (kind == broadcast) wanted.assign(size, sent[root]);

  const Arrays<unsigned char> arrays(team, sent, room, reachable ? &collectives : nullptr);
  if (kind == all_to_all) collectives.all_to_all(arrays.endpoints, counts);
  if (kind == scatter) collectives.scatter(arrays.endpoints, root, with_root);
  if (kind == gather) collectives.gather(arrays.endpoints, root, with_root);
  if (kind == broadcast) collectives.broadcast(arrays.endpoints, root, sent[root].size());
  arrays.expect([&](int device) { return wanted[device]; });
}

template <class T>
void check_all_reduce(const Team& team, Collectives& collectives, Combine op, bool in_place, std::mt19937& random) {
  const std::size_t count = 1 + (random() % 3000);
  std::vector sent(team.size(), std::vector<T>(count));
  std::vector<T> wanted;
  for (std::vector<T>& row : sent) {
    for (T& item : row) item = static_cast<T>(static_cast<std::int32_t>(random())) / 7;  // floats round when summed
    const auto combine = [&](T a, T b) {
      return op == Combine::sum ? a + b : (op == Combine::min ? std::min(a, b) : std::max(a, b));
    };
    wanted.empty() ? void(wanted = row) : void(std::ranges::transform(wanted, row, wanted.begin(), combine));
  }
  const Arrays<T> arrays(team, sent, count);
  Endpoints<T> endpoints = arrays.endpoints;
  for (Endpoint<T>& each : in_place ? std::span(endpoints) : std::span<Endpoint<T>>()) {
    copy(each.receive.data(), each.send.data(), each.send.size_bytes(), each.stream);
    each.send = each.receive;
  }
  collectives.all_reduce(endpoints, count, op);
  arrays.expect([&](int) { return wanted; });
}

void check_everything(const Team& team, unsigned seed, const CollectiveOptions& options = {}) {
  std::mt19937 random(seed);
  Collectives collectives(team, options);
  const int root = static_cast<int>(random() % team.size());
  for (const bool reachable : {true, false}) {
    for (const CollectiveKind kind : all_collective_kinds) {
      SCOPED_TRACE(testing::Message() << to_string(kind) << ", seed " << seed << ", reachable " << reachable);
      check_exchange(team, collectives, kind, root, random, reachable);
    }
    check_all_reduce<float>(team, collectives, Combine::sum, reachable, random);
    check_all_reduce<std::int64_t>(team, collectives, reachable ? Combine::min : Combine::max, !reachable, random);
  }
  EXPECT_LE(collectives.scratch_bytes(), options.max_scratch_bytes);
}

Team simulated(const Machine& machine, const SimOptions& options = {}) {
  return make_team(Simulation(machine, options).devices());
}

Team chosen_team() {
  const char* choice = std::getenv("YOKE_TEST_DEVICES");
  return all_devices(choice != nullptr ? choice : "cpu/3");
}

TEST(Team, EveryCollectiveDeliversRandomMessages) {
  const Team team = chosen_team();
  check_everything(team, 1);
  check_everything(team, 2, {.max_scratch_bytes = 16'000});
  // Large enough to be dealt out and passed on.
  EXPECT_EQ(try_collective(team, {.kind = broadcast, .root = team.size() - 1, .bytes = 700'001, .repeats = 1}).fault,
            "");
  std::printf("by %s\n", Collectives(team).describe().c_str());
}

TEST(Team, AnswersReturnByTheReversedCounts) {
  const Team team = chosen_team();
  Collectives collectives(team);
  std::vector<std::vector<std::size_t>> rows(team.size(), std::vector<std::size_t>(team.size()));
  std::vector<std::vector<int>> questions(team.size());
  for (int from = 0; from < team.size(); ++from) {
    rows[from].back() = 100 * from;  // nearly everything goes to one device
    rows[from].front() += 3;
    questions[from].resize(3 + (100 * from));
    std::iota(questions[from].begin(), questions[from].end(), 1000 * from);
  }
  const PairCounts counts =
      collectives.share_counts(std::span(rows).subspan(team.first_local(), team.local_devices().size()));
  const Arrays<int> there(team, questions, 1000);
  const Arrays<int> back(team, std::vector<std::vector<int>>(team.size()), 1000);
  collectives.all_to_all(there.endpoints, counts);
  Endpoints<int> answers = back.endpoints;
  for (std::size_t local = 0; local < answers.size(); ++local) {
    answers[local].send = there.endpoints[local].receive;
    answers[local].stream.wait(there.endpoints[local].stream.record());
  }
  collectives.all_to_all(answers, counts.reversed());
  back.expect([&](int device) { return questions[device]; });
}

TEST(Team, BadArgumentsAreRefusedEverywhereBeforeAnythingMoves) {
  const Team team = chosen_team();
  const int size = team.size();
  Collectives collectives(team);
  const Arrays<int> arrays(team, std::vector(size, std::vector(100, 1)), 50);
  const auto refused = [&](const Endpoints<int>& endpoints, const PairCounts& counts, const std::string& words) {
    return throws<InputError>([&] { collectives.all_to_all(endpoints, counts); }, words);
  };
  PairCounts counts(size);
  counts(0, size - 1) = 51;
  EXPECT_TRUE(refused(arrays.endpoints, counts, "would receive 204 bytes, but its `receive` array holds 200"));
  counts(0, size - 1) = 101;
  EXPECT_TRUE(refused(arrays.endpoints, counts, "device 0 would send 404 bytes"));
  EXPECT_TRUE(refused(arrays.endpoints, PairCounts(size, SIZE_MAX / 2), "64 bits"));
  EXPECT_TRUE(refused(arrays.endpoints, PairCounts(size, SIZE_MAX / 4), "64 bits"));
  EXPECT_TRUE(refused(arrays.endpoints, PairCounts(size + 1), "the counts are for"));
  EXPECT_TRUE(refused({}, PairCounts(size), "needs an endpoint for each"));
  Endpoints<int> in_place = arrays.endpoints;
  in_place[0].send = in_place[0].receive.subspan(1);
  EXPECT_TRUE(refused(in_place, PairCounts(size, 2), "overlap"));
  EXPECT_TRUE(throws<InputError>([&] { collectives.broadcast(arrays.endpoints, size, 1); }, "the root is device"));
  EXPECT_TRUE(throws<InputError>([&] { collectives.gather(arrays.endpoints, 0, {}); }, "0 counts for a team"));
  EXPECT_TRUE(throws<InputError>([&] { Collectives(team, {.plans = {direct_plan(all_to_all, 8)}}); },
                                 "for 8 devices, and this machine has " + std::to_string(size)));
  if (team.processes().size() > 1) {
    EXPECT_TRUE(refused(arrays.endpoints, PairCounts(size, team.processes().rank()), "ranks 0 and 1 gave"));
  }
  arrays.expect([](int) { return std::vector<int>(); });
}

TEST(Collectives, MoveAMessageAbove2Gib) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer would need several times the memory";
#endif
  constexpr std::size_t bytes = (std::size_t{1} << 31) + 4099;
  constexpr std::size_t stride = 50'000'017;  // only these bytes are set, so that the source takes no memory
  const Team team = all_devices("cpu/2");
  const std::unique_ptr<unsigned char, void (*)(void*)> memory(static_cast<unsigned char*>(std::calloc(2, bytes)),
                                                               std::free);
  const std::span send(memory.get(), bytes);
  const std::span receive(memory.get() + bytes, bytes);
  for (std::size_t back = 1; back <= bytes; back += stride) send[bytes - back] = 1 + (back % 255);
  Endpoints<unsigned char> endpoints;
  for (int device = team.first_local(); const Device& local : team.local_devices()) {
    const bool sends = device++ == 0;
    endpoints.push_back({send.first(sends ? bytes : 0), receive.first(sends ? 0 : bytes), Stream(local)});
  }
  Collectives(team).scatter(endpoints, 0, std::array{std::size_t{0}, bytes});
  endpoints.back().stream.sync();
  for (std::size_t back = 1; back <= endpoints.back().receive.size(); back += stride) {
    EXPECT_EQ(receive[bytes - back], 1 + (back % 255)) << back;
  }
}

TEST(Collectives, RunOnPartitionsOfAGpu) {
  if (backends().front().devices.empty()) GTEST_SKIP() << "there is no GPU";
  check_everything(make_team(devices("gpu:0/4")), 1);
  check_everything(make_team(devices("gpu")), 2, {.max_scratch_bytes = 64'000});
  const CollectiveOptions relayed{.max_scratch_bytes = 1 << 20, .plans = {plan_collective(dgx1v(), all_to_all).plan}};
  const CollectiveOutcome outcome =
      try_collective(make_team(devices("gpu:0/8")), {all_to_all, 0, 4'000'000, 3, 2, relayed});
  EXPECT_EQ(outcome.fault, "");
  EXPECT_GT(outcome.scratch_bytes, 0);
}

TEST(SimulatedCollectives, DeliverOnRandomMachines) {
  std::mt19937 random(5);
  for (unsigned seed = 1; seed <= 6; ++seed) {
    const Team team = simulated(random_machine(static_cast<int>(seed), random), {.seed = seed});
    check_everything(team, seed);
    check_everything(team, seed + 100, {.max_scratch_bytes = 20'000});
  }
  check_everything(simulated(dgx1v()), 7, {.max_scratch_bytes = 30'000});
}

TEST(SimulatedCollectives, EverySoundPublishedPlanRuns) {
  if (!exists(test_data / "gossip-plans")) GTEST_SKIP() << "no test data";
  std::mt19937 random(6);
  int plans = 0;
  for (const auto& folder : std::filesystem::directory_iterator(test_data / "gossip-plans")) {
    if (!folder.is_directory()) continue;
    const Team team = simulated(machine_of_gossip_plans(folder.path().filename()));
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      SCOPED_TRACE(file.path());
      if (folder.path().filename() == "dgx2_opt") {  // as published, it names a 17th device and omits 16 messages
        EXPECT_TRUE(throws<InputError>([&] { read_plan(file.path()); }, "from 0 to 15, not 16"));
        continue;
      }
      const CollectivePlan plan = read_plan(file.path());
      Collectives collectives(team, {.plans = {plan}});
      check_exchange(team, collectives, plan.kind, plan.root, random, plans++ % 2 == 0);
    }
  }
  EXPECT_EQ(plans, 17);
}

TEST(SimulatedCollectives, TakeAsLongAsTheirPlansCost) {
  constexpr std::size_t bytes = std::size_t{8} << 20;
  for (const Machine& machine : {dgx1v(), Machine::on_switch(6, 2)}) {
    const Team team = simulated(machine);
    for (const CollectiveKind kind : {all_to_all, scatter, gather}) {
      const CollectiveOutcome outcome = try_collective(team, {.kind = kind, .bytes = bytes, .repeats = 1});
      const double message = static_cast<double>(bytes) / (kind == all_to_all ? machine.size() : 1);
      const double ideal = plan_collective(machine, kind).cost * message / (lane_gb_per_second * 1e9);
      EXPECT_EQ(outcome.fault, "");
      EXPECT_TRUE(outcome.modelled);
      EXPECT_NEAR(outcome.median().count() / ideal, 1.07, 0.071) << to_string(kind);
    }
  }
}

TEST(SimulatedCollectives, ScratchFollowsTheCounts) {
  const Team team = simulated(dgx1v());
  const auto scratch = [&](int to, std::size_t cap) {
    Collectives collectives(team, {.max_scratch_bytes = cap});
    const Arrays<char> arrays(team, std::vector(8, std::vector<char>(100'000, 1)), 100'000, &collectives);
    PairCounts counts(8);
    counts(0, to) = 100'000;
    collectives.all_to_all(arrays.endpoints, counts);
    arrays.expect([&](int device) { return std::vector<char>(device == to ? 100'000 : 0, 1); });
    return collectives.scratch_bytes();
  };
  EXPECT_EQ(scratch(0, 0), 0);
  EXPECT_NEAR(scratch(7, SIZE_MAX), 62'000, 39'000);  // relayed, over one to four routes
  EXPECT_LE(scratch(7, 3000), 3000);
  EXPECT_TRUE(throws<InputError>([&] { scratch(7, 100); }, "needs 256 bytes of scratch at the least"));
}

TEST(SimulatedCollectives, GoRoundFaultyLinks) {
  for (const auto effect : {LinkFault::Effect::corrupt, LinkFault::Effect::drop, LinkFault::Effect::refuse}) {
    const Notices notices;
    const Machine machine(3, Link::nvlink(2));
    const Team team = simulated(machine, {.faults = {{.from = 0, .to = 2, .effect = effect}}});
    check_everything(team, 1);
    EXPECT_NE(notices.text().find("from sim:0 to sim:2"), std::string::npos) << notices.text();
    check_everything(team, 2, {.plans = {direct_plan(all_to_all, 3)}});
    EXPECT_NE(notices.text().find("staged through the host"), std::string::npos);
  }
  const Team hanging = simulated(Machine(2), {.faults = {{.from = 1, .to = 0, .effect = LinkFault::Effect::hang}}});
  EXPECT_TRUE(throws<Timeout>([&] { try_collective(hanging, {.kind = gather, .bytes = 8}); }, "sim:1 to sim:0"));
}

TEST(SimulatedCollectives, KeepWithinALimitOfPeers) {
  const Notices notices;
  check_everything(simulated(Machine(5), {.peer_limit = 3}), 1);
  EXPECT_NE(notices.text().find("limit of 3 peers"), std::string::npos);
}

TEST(SimulatedCollectives, TheTrialSeesDamageThatTheLinkCheckMisses) {
  const Team team = simulated(Machine(2), {.faults = {{.from = 0, .to = 1, .after_bytes = 5'000'000}}});
  EXPECT_EQ(try_collective(team, {.kind = scatter, .bytes = 5'000'100, .repeats = 1}).fault.substr(0, 53),
            "byte 5000000 of what device 1 received from device 0 ");
}

TEST(Collectives, NanWinsAMinimumAndUnsignedSumsAreModular) {
  const Team team = make_team(devices("cpu/3"));
  Collectives collectives(team);
  const Arrays<float> floats(team, {{NAN, 1, 1}, {1, NAN, 2}, {0, 0, NAN}}, 3);
  collectives.all_reduce(floats.endpoints, 3, Combine::min);
  floats.expect([](int) { return std::vector<float>(3, NAN); });
  const Arrays<std::uint32_t> integers(team, {{UINT32_MAX}, {3}, {0}}, 1);
  collectives.all_reduce(integers.endpoints, 1);
  integers.expect([](int) { return std::vector{2U}; });
}

template <class T>
void check_signed_sums(const Team& team) {
  using Limits = std::numeric_limits<T>;
  Collectives collectives(team);
  const auto sum = [&](T first, T second, T last) {
    std::vector sent(team.size(), std::vector<T>(1000));
    sent[0].back() = first;
    sent[1].back() = second;
    sent.back().back() += last;
    const Arrays<T> arrays(team, sent, 1000);
    collectives.all_reduce(arrays.endpoints, 1000);
    std::vector<T> wanted(1000);
    wanted.back() = first + (second + last);
    arrays.expect([&](int) { return wanted; });
  };
  EXPECT_TRUE(throws<InputError>([&] { sum(Limits::max(), 1, 0); }, "does not fit"));
  EXPECT_TRUE(throws<InputError>([&] { sum(Limits::min(), -1, 0); }, "does not fit"));
  sum(Limits::max(), 5, -6);
  sum(Limits::min(), -5, 5);
}

TEST(Team, ASumOfSignedIntegersIsRightOrRefused) {
  if (chosen_team().size() < 2) GTEST_SKIP() << "a sum needs two devices";
  check_signed_sums<std::int32_t>(chosen_team());
  check_signed_sums<std::int64_t>(chosen_team());
}

TEST(Collectives, ASumOfSignedIntegersIsOrderedOnSim) {
  check_signed_sums<std::int32_t>(simulated(Machine::on_switch(3, 2)));
}

TEST(Collectives, WhatWasMovedFromIsRefused) {
  const Team team = make_team(devices("cpu"));
  Collectives collectives(team);
  PairCounts counts(1);
  const Collectives taken = std::move(collectives);
  const PairCounts taken_counts = std::move(counts);
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_TRUE(throws<InputError>([&] { (void)collectives.allocate(0, 1); }, "moved from"));
  EXPECT_TRUE(throws<InputError>([&] { collectives.all_to_all(Endpoints<int>{}, taken_counts); }, "moved from"));
  EXPECT_TRUE(throws<InputError>([&] { (void)counts.sent_by(0); }, "moved from"));
  EXPECT_TRUE(throws<InputError>([&] { (void)counts.scaled(2); }, "moved from"));
  // NOLINTEND(bugprone-use-after-move)
}

}  // namespace
}  // namespace yoke::test
