// The back ends' conformance suite on SYCL devices, and what is particular to those.

#include <algorithm>
#include <bit>
#include <cstring>
#include <future>

#include <yoke/stencil.hpp>
#include <yoke/table.hpp>

#include "conformance/fixture.hpp"
#include "conformance/kernels.hpp"
#include "kernels.hpp"
#include "montecarlo/problems.hpp"
#include "runtime/backend.hpp"
#include "simulations/support.hpp"
#include "tune/key.hpp"

namespace yoke::test {
namespace {

INSTANTIATE_TEST_SUITE_P(Sycl, Conformance,
                         testing::Values(Subject{"Whole", [] { return devices("sycl"); }},
                                         Subject{"AContextEach", [] { return devices("sycl:0/2"); }}),
                         testing::PrintToStringParamName());

TEST(Sycl, AnEventHoldsUpStreamsOfOtherContextsAndNoOthers) {
  std::vector<Device> all = devices("sycl:0/2");
  all.push_back(devices("sycl").front());
  const Stream held(all[0]);
  const Stream unrelated(all[0]);
  const Stream follower(all[1]);
  const Stream last(all[2]);
  const std::array buffers{Buffer(all[0], 100), Buffer(all[1], 100), Buffer(all[2], 100)};
  std::promise<void> gate;
  held.impl().call([open = gate.get_future().share()] { open.wait(); });
  fill_bytes(buffers[0].data(), std::byte{7}, 100, held);
  follower.wait(held.record());
  copy(buffers[1].data(), buffers[0].data(), 100, follower);
  fill_bytes(buffers[2].data(), std::byte{1}, 100, last);
  const Event both = Event::combine(std::array{follower.record(), last.record()});
  last.sync();
  last.wait(both);
  copy(buffers[2].data(), buffers[1].data(), 100, last);

  const Buffer other(all[0], 100);
  fill_bytes(other.data(), std::byte{3}, 100, unrelated);
  EXPECT_EQ(download(other, unrelated), Bytes(100, 3));
  EXPECT_FALSE(both.is_done());
  EXPECT_TRUE(throws<Timeout>([&] { last.sync(Seconds(0.02)); }, "sycl:0 did not finish"));
  gate.set_value();
  EXPECT_EQ(download(buffers[2], last), Bytes(100, 7));
}

TEST(Sycl, KernelsAreKeptFromAnotherContextsMemory) {
  const std::vector<Device> halves = devices("sycl:0/2");
  const Stream stream(halves[0]);
  const Buffer mine(halves[0], 4);
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned, MemoryKind::managed}) {
    const Buffer theirs(halves[1], 4, kind);
    EXPECT_TRUE(throws<DeviceError>([&] { add_thrice(stream, 1, theirs.data<unsigned>(), mine.data<unsigned>()); },
                                    "memory of sycl:0[1/2]"));
  }
  EXPECT_EQ(copy_route(Buffer(halves[1], 4).data(), mine.data(), stream), Route::staged);
}

TEST(Sycl, ADeviceWithTooFewSubDevicesIsSplitByContextsAlone) {
  const int units = devices("sycl:0").front().info().processors;
  const std::vector<Device> parts = devices("sycl:0/" + std::to_string(units + 1));
  ASSERT_EQ(parts.size(), units + 1);
  EXPECT_EQ(parts.back().info().processors, units);

  const Stream stream(parts.back());
  const Buffer theirs(parts.front(), sizeof(unsigned), MemoryKind::pinned);
  const Buffer mine(parts.back(), 2 * sizeof(unsigned), MemoryKind::pinned);
  auto* values = mine.data<unsigned>();
  *theirs.data<unsigned>() = 5;
  values[1] = 100;
  EXPECT_TRUE(throws<DeviceError>([&] { add_thrice(stream, 1, theirs.data<unsigned>(), values + 1); },
                                  "memory of " + parts.front().label()));
  copy(values, theirs.data(), sizeof(unsigned), stream);
  add_thrice(stream, 1, values, values + 1);
  stream.sync();
  EXPECT_EQ(values[1], 115);
}

TEST(Sycl, MemoryThatYokeDidNotAllocateIsKnownAndUsable) {
  const Stream half(devices("sycl:0/2").back());
  const Bytes data = random_bytes(1000, 1);
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned, MemoryKind::managed}) {
    const auto memory = allocate_by_sycl(data.size(), kind);
    const PointerInfo info = pointer_info(memory.get() + 999);
    ASSERT_TRUE(info.kind == kind && info.device);
    EXPECT_EQ(info.device->info().partitions, 1);
    upload(memory.get(), data, half);
    EXPECT_EQ(download(Buffer::wrap(*info.device, memory.get(), data.size()), Stream(*info.device)), data);
  }
}

TEST(Sycl, FunctorsOfOneNameInTwoFilesKeepTheirOwnKernels) {
  const Device device = devices("sycl").front();
  const Stream stream(device);
  const Buffer buffer(device, 3 * sizeof(unsigned), MemoryKind::pinned);
  auto* values = buffer.data<unsigned>();
  std::ranges::copy(std::array{5U, 100U, 100U}, values);
  add_thrice(stream, 1, values, values + 1);
  subtract_thrice(stream, 1, values, values + 2);
  stream.sync();
  EXPECT_EQ(values[1], 115);
  EXPECT_EQ(values[2], 85);
}

/// Of every exponent, so that operands and results are often subnormal. A third of the sums cancel.
template <class Real, class Bits>
std::vector<Arithmetic<Real>> random_operands(std::size_t count) {
  std::mt19937_64 random(1);
  const auto any = [&] {
    return std::bit_cast<Real>(static_cast<Bits>(random() & ~(Bits{1} << (8 * sizeof(Bits) - 2))));
  };
  std::vector<Arithmetic<Real>> all;
  for (std::size_t index = 0; index < count; ++index) {
    const Real a = any();
    const Real b = any();
    all.push_back({a, b, index % 3 == 0 ? -a * b : any()});
  }
  return all;
}

TEST(Sycl, ArithmeticHasTheHostsBits) {
  constexpr std::size_t count = 100'000;
  const Device device = devices("sycl").front();
  const Stream stream(device);
  auto narrow = random_operands<float, std::uint32_t>(count);
  auto wide = random_operands<double, std::uint64_t>(count);
  const Buffer narrow_there(device, count * sizeof narrow[0]);
  const Buffer wide_there(device, count * sizeof wide[0]);
  copy(narrow_there.data(), narrow.data(), narrow_there.size_bytes(), stream);
  copy(wide_there.data(), wide.data(), wide_there.size_bytes(), stream);
  compute(stream, count, narrow_there.data<Arithmetic<float>>(), wide_there.data<Arithmetic<double>>());
  stream.sync();
  for (auto& one : narrow) one.compute();
  for (auto& one : wide) one.compute();
  EXPECT_EQ(std::memcmp(download(narrow_there, stream).data(), narrow.data(), narrow_there.size_bytes()), 0);
  EXPECT_EQ(std::memcmp(download(wide_there, stream).data(), wide.data(), wide_there.size_bytes()), 0);
}

struct Halve {
  YOKE_FUNCTION void operator()(float& u) const { u /= 2; }
};

TEST(Sycl, WhatCannotRunIsRefusedWithItsReason) {
  const Team team = make_team(devices("sycl:0/2"));
  const Grid<2> grid(team, {6, 8});
  const Field<float> u(grid, "u");
  const std::vector<Index<2>> points{{0, 0}};
  EXPECT_REFUSED(Step({stage(grid.whole(), Halve{}, u)}).run(1), "compile its file with the SYCL compiler");
  EXPECT_REFUSED(Step({sample(u, points, Traces<float>())}).run(1), "compile its file with the SYCL compiler");
  EXPECT_REFUSED(static_cast<void>(Set<int>(team)), "hash tables have no kernels for sycl");
  EXPECT_REFUSED(devices("sycl:99"), "there is no device 99");
  EXPECT_EQ(team.obstacle(find_model("multi_threaded_p2p")).find("sycl:0[0/2] has no peer access to sycl:0[1/2]"), 0);
  EXPECT_REFUSED(static_cast<void>(team.choose_model("p2p_graphs")), "it needs CUDA or HIP GPUs");
}

TEST(Sycl, TheTuningKeyTellsPartitionsApart) {
  const std::vector<Device> halves = devices("sycl:0/2");
  std::vector<std::vector<KeyPart>> keys;
  for (const Device& device : {halves[0], halves[1], devices("sycl:0").front(), devices("cpu").front()}) {
    const std::vector<KeyPart> key = detail::machine_key(make_team({device}));
    EXPECT_EQ(std::ranges::count(keys, key), 0) << device.label();
    EXPECT_TRUE(key == detail::machine_key(make_team({device})));
    keys.push_back(key);
  }
}

// Under mpirun, `all_devices` gives a team of ranks.
TEST(SyclPaths, HaveTheSameBitsOnAnyDevicesAndAgreeWithTheCpu) {
  const std::vector<Walk> walks{{.steps = 3, .origin = 5}, {.steps = 1}};
  constexpr std::int64_t paths = 37 * detail::chunk_paths + 77;
  MonteCarlo alone = runs_of(make_team(devices("sycl:0")), walks);
  MonteCarlo halves = runs_of(all_devices("sycl:0/2"), walks);
  MonteCarlo cpu = runs_of(make_team(devices("cpu")), walks);
  alone.run(paths);
  halves.run(1001).run(paths - 1001);
  cpu.run(paths);
  for (int problem = 0; problem < 2; ++problem) {
    EXPECT_TRUE(halves.estimate(problem) == alone.estimate(problem));
    for (int i = 0; i < 3; ++i) {  // the same paths, merged in another order
      EXPECT_NEAR(alone.estimate(problem).mean(i), cpu.estimate(problem).mean(i), 1e-12);
      EXPECT_NEAR(alone.estimate(problem).covariance(i, 0), cpu.estimate(problem).covariance(i, 0), 1e-12);
    }
  }
  EXPECT_EQ(runs_of(all_devices("sycl"), Points{}).run(1 << 24).estimate().mean(0) * (1 << 24), 26'354'377);
}

}  // namespace
}  // namespace yoke::test
