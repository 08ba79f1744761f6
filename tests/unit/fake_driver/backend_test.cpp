#include <gmock/gmock.h>

#include "backends/cpu/cpu.hpp"
#include "conformance/fixture.hpp"
#include "unit/fake_driver/support.hpp"

namespace yoke::test {
namespace {

/// Every case, the conformance suite's too, must leave the fake with nothing to complain of.
class Audit : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { fake::reset(); }
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_EQ(fake::complaints(), "");
    EXPECT_EQ(fake::state().hidden_stagings, 0);
  }
};

[[maybe_unused]] const bool audited = (testing::UnitTest::GetInstance()->listeners().Append(new Audit), true);

/// The suite uses the first device and the last, so the caller's current device is always a wrong one, or none.
Subject faked(const std::string& name, const fake::Setup& setup, int current, int parts = 1) {
  return {name, [=] {
            fake::reset(setup);
            fake::set_current(current);
            return parts == 1 ? open_devices() : split(open_devices().back(), parts);
          }};
}

INSTANTIATE_TEST_SUITE_P(Fake, Conformance,
                         testing::Values(faked("Peers", {}, 1),
                                         faked("NoPeers", {.without_access = {{0, 2}, {2, 0}}}, -1),
                                         faked("NoPools", {.has_pools = false}, 1), faked("Partitions", {}, 0, 3)),
                         testing::PrintToStringParamName());

/// Makes every call that the back end has.
void use_everything() {
  constexpr std::size_t size = 64;
  const std::vector<Device> devices = open_devices();
  const Device part = split(devices[2], 2).back();
  const Stream first(devices[0], Stream::Priority::high);
  const Stream second(part);
  const Stream wrapped = Stream::wrap(devices[0], first.native());
  const MemoryPool pool(part);
  pool.enable_access(devices[0]);
  const Buffer shared(pool, size, first);
  const Buffer mine(devices[0], size);
  const Buffer theirs(part, size);
  const Buffer pinned(MemoryPool(part, MemoryKind::pinned), size, second);
  const Buffer managed(devices[0], size, MemoryKind::managed);
  managed.advise_placement(first, devices);

  const Event start(devices[0], Event::Timing::on);
  first.record(start);
  const Bytes data = random_bytes(size, 1);
  copy(mine.data(), data.data(), size, wrapped);
  copy(theirs.data(), mine.data(), size, first);
  copy({managed.data(), {4, 16}, mine.data(), {4, 20}, {2, 3, 2}}, first);
  copy({pinned.data(), {4}, theirs.data(), {4}, {2, 3}}, first);
  fill_bytes(mine.data(), std::byte{0}, size, first);
  second.wait(first.record());
  detail::capture(second, [&] {
    const BoxCopy box{.to = shared.data(), .from = theirs.data(), .extent = {size}};
    copy_by_kernel({&box, 1}, second);
  })->launch();
  const detail::GpuKernel kernel = touching_kernel(60 << 10);
  EXPECT_EQ(detail::resident_blocks(part, kernel), 8 * 66);
  EXPECT_EQ(detail::resident_blocks(part, touching_kernel(228 << 10)), 0);
  first.wait(second.record());
  first.wait(Event(cpu::open()->devices().front()));
  launch_on(first, kernel, shared.data());
  Bytes arrived(size);
  copy(arrived.data(), shared.data(), size, first);
  first.sync();
  EXPECT_EQ(arrived, data);
  EXPECT_EQ(start.since(start).count(), 0);
  EXPECT_EQ(pointer_info(&data).kind, MemoryKind::pageable);
  Buffer(pool, size, second) = {};
  const std::size_t free_bytes = part.free_bytes();
  EXPECT_TRUE(free_bytes == fake::memory_bytes - 2 * size || !fake::state().failed.empty()) << free_bytes;
}

TEST(FakeDriver, NothingDependsOnOrChangesTheCurrentDevice) {
  for (int current = fake::is_hip ? 0 : -1; current <= 2; ++current) {
    fake::set_current(current);
    use_everything();
    EXPECT_EQ(fake::context_stack(), current < 0 ? std::vector<int>{} : std::vector{current});
  }
  const std::vector<Device> devices = open_devices();
  const detail::ScopedDevice scope(devices[1]);
  EXPECT_EQ(fake::current(), 1);
}

TEST(FakeDriver, EachCallFailsInTurnAndIsReportedWithoutALeak) {
  fake::set_current(1);
  use_everything();
  const std::size_t calls = fake::state().calls;
  std::set<std::string> names;
  for (std::size_t call = 1; call <= calls; ++call) {
    fake::reset();
    fake::set_current(1);
    fake::state().failing_call = call;
    const Notices notices;
    std::string report;
    try {
      use_everything();
    } catch (const Error& error) {
      report = error.what();
    }
    const std::string& name = fake::state().failed;
    ASSERT_EQ(fake::complaints(), "") << "call " << call << ", " << name;
    ASSERT_EQ(fake::context_stack(), std::vector{1}) << name;
    ASSERT_NE((report + notices.text()).find("a fake failure"), std::string::npos) << "call " << call << ", " << name;
    names.insert(name);
  }
  EXPECT_GE(names.size(), fake::is_hip ? 40 : 60) << "the scenario no longer reaches every kind of call";
}

TEST(FakeDriver, RefusedAccessLeavesNoErrorAndThatDirectionIsStaged) {
  fake::reset({.refusing_access = {{0, 1}}});
  const std::vector<Device> devices = open_devices();
  const std::array pools{MemoryPool(devices[0]), MemoryPool(devices[1])};
  const std::array streams{Stream(devices[0]), Stream(devices[1])};
  const std::array buffers{Buffer(pools[0], 4, streams[0]), Buffer(pools[1], 4, streams[1])};
  EXPECT_TRUE(throws<DeviceError>([&] { pools[1].enable_access(devices[0]); },
                                  YOKE_GPU_PREFIX ":1: enabling access from " YOKE_GPU_PREFIX ":0"));
  EXPECT_EQ(GPU(PeekAtLastError)(), GPU(Success));
  pools[0].enable_access(devices[1]);
  EXPECT_EQ(copy_route(buffers[1].data(), buffers[0].data(), streams[0]), Route::staged);
  EXPECT_EQ(copy_route(buffers[0].data(), buffers[1].data(), streams[1]), Route::direct);

  const Bytes data = random_bytes(4, 1);
  upload(buffers[0].data(), data, streams[0]);
  const BoxCopy box{.to = buffers[1].data(), .from = buffers[0].data(), .extent = {4}};
  EXPECT_TRUE(throws<DeviceError>([&] { copy_by_kernel({&box, 1}, streams[0]); }, YOKE_GPU_PREFIX ":0 has no access"));
  copy(box, streams[0]);
  EXPECT_EQ(download(buffers[1], streams[0]), data);
}

TEST(FakeDriver, AccessLastsWhileAnyPartitionHasIt) {
  const std::vector<Device> devices = open_devices();
  const std::vector<Device> parts = split(devices[0], 2);
  const MemoryPool pool(devices[1]);
  const Buffer buffer(pool, 1, Stream(devices[1]));
  for (const Device& part : parts) pool.enable_access(part);
  pool.disable_access(parts[0]);
  EXPECT_TRUE(fake::can_reach(0, buffer.data()));
  pool.disable_access(parts[1]);
  EXPECT_FALSE(pool.is_accessible_from(parts[1]));
  EXPECT_EQ(fake::can_reach(0, buffer.data()), fake::is_hip);
}

TEST(FakeDriver, ANewPoolInheritsNoAccess) {
  const std::vector<Device> devices = open_devices();
  MemoryPool(devices[0]).enable_access(devices[1]);
  const Stream stream(devices[0]);
  const MemoryPool pool(devices[0]);
  const Buffer memory(pool, 64, stream);
  EXPECT_FALSE(pool.is_accessible_from(devices[1]));
  EXPECT_EQ(fake::can_reach(1, memory.data()), fake::is_hip);
}

TEST(FakeDriver, EveryPeerKeepsItsAccess) {
  const std::vector<Device> devices = open_devices();
  const MemoryPool pool(devices[0]);
  const Buffer memory(pool, 64, Stream(devices[0]));
  for (const int peer : {1, 2}) pool.enable_access(devices[peer]);
  for (const int peer : {1, 2}) EXPECT_TRUE(fake::can_reach(peer, memory.data()));
}

TEST(FakeDriver, AGpuWithoutPoolsStillSharesItsMemory) {
  fake::reset({.has_pools = false});
  const std::vector<Device> devices = open_devices();
  const Stream stream(devices[0]);
  for (int time = 0; time < 2; ++time) {
    const MemoryPool pool(devices[0]);
    pool.enable_access(devices[1]);
    const Buffer memory(pool, 64, stream);
    EXPECT_TRUE(fake::can_reach(1, memory.data()));
    EXPECT_FALSE(fake::can_reach(2, memory.data()));
  }
  EXPECT_EQ(GPU(PeekAtLastError)(), GPU(Success));
}

TEST(FakeDriver, StaticSharedMemoryCountsTowardsTheLimit) {
  fake::reset({.shared_bytes = 64 << 10});
  const Device small = open_devices().front();
  const Stream stream(small);
  const Buffer memory(small, 64);
  EXPECT_EQ(detail::resident_blocks(small, touching_kernel(64 << 10, 8 << 10)), 0);
  EXPECT_THAT([&] { launch_on(stream, touching_kernel(64 << 10, 8 << 10), memory.data()); },
              testing::ThrowsMessage<DeviceError>(testing::HasSubstr("shared memory")));
  EXPECT_GT(detail::resident_blocks(small, touching_kernel(56 << 10, 8 << 10)), 0);
}

TEST(FakeDriver, ForeignMemoryAndStreamsKeepTheirDevice) {
  const std::vector<Device> devices = open_devices();
  const Stream stream(devices[0]);
  const Buffer mine(devices[0], 100);
  fake::set_current(2);
  void* foreign = nullptr;
  ASSERT_EQ(GPU(Malloc)(&foreign, 100), GPU(Success));
  const std::shared_ptr<void> owner(foreign, [](void* data) { std::ignore = GPU(Free)(data); });
  EXPECT_TRUE(pointer_info(static_cast<std::byte*>(foreign) + 99).device == devices[2]);
  EXPECT_EQ(copy_route(mine.data(), foreign, stream), Route::staged);
  EXPECT_TRUE(throws<InputError>([&] { Buffer::wrap(devices[0], foreign, 100); },
                                 "memory of " YOKE_GPU_PREFIX ":2 for " YOKE_GPU_PREFIX ":0"));
  EXPECT_TRUE(throws<InputError>([&] { Stream::wrap(devices[1], stream.native()); },
                                 "stream of " YOKE_GPU_PREFIX ":0 for " YOKE_GPU_PREFIX ":1"));

  const Buffer wrapped = Buffer::wrap(devices[2], foreign, 100, owner);
  EXPECT_EQ(owner.use_count(), 2);
  const Bytes data = random_bytes(100, 1);
  upload(mine.data(), data, stream);
  copy(wrapped.data(), mine.data(), 100, stream);
  EXPECT_EQ(download(wrapped, stream), data);
}

TEST(FakeDriver, AStickyFaultAndAStallNameTheDevice) {
  const Notices expected_from_cleanup;
  const std::vector<Device> devices = open_devices();
  const Stream stream(devices[1]);
  fake::state().stalled = true;
  EXPECT_TRUE(throws<Timeout>([&] { stream.sync(Seconds(0.001)); },
                              YOKE_GPU_PREFIX ":1 did not finish its work within 0.001 s"));
  fake::state().stalled = false;
  const Buffer unreachable(devices[0], 1);
  launch_on(stream, touching_kernel(), unreachable.data());
  EXPECT_TRUE(throws<DeviceError>([&] { stream.sync(); },
                                  YOKE_GPU_PREFIX ":1: a stream's work failed: an illegal memory access"));
}

TEST(FakeDriver, AHotPathMakesOneCallBesideSelectingTheDevice) {
  const std::vector<Device> devices = open_devices();
  const Stream stream(devices[0]);
  const MemoryPool pool(devices[1]);
  pool.enable_access(devices[0]);
  const Buffer from(devices[0], 8);
  const Buffer to(pool, 8, stream);
  const Event event(devices[0]);
  const detail::GpuKernel kernel = touching_kernel(60 << 10);
  launch_on(stream, kernel, to.data());
  const BoxCopy box{.to = to.data(), .from = from.data(), .extent = {8}};

  const std::size_t before = fake::state().calls;
  launch_on(stream, kernel, to.data());
  copy(box, stream);
  copy_by_kernel({&box, 1}, stream);
  stream.record(event);
  stream.wait(event);
  EXPECT_EQ(fake::state().calls - before,
            5 * (fake::is_hip ? 2 : 4));  // get, push, the call, pop; HIP starts on this device
}

TEST(FakeDriver, TheFakeItselfRefusesWhatTheDriverDoes) {
  const std::vector<Device> devices = open_devices();
  const Stream stream(devices[0]);
  auto* native = static_cast<GPU(Stream_t)>(stream.native());
  const Buffer other(devices[1], 2);
  fake::set_current(1);
  GPU(Event_t) event = nullptr;
  ASSERT_EQ(GPU(EventCreateWithFlags)(&event, 0), GPU(Success));
  EXPECT_EQ(GPU(EventRecord)(event, native), GPU(ErrorInvalidResourceHandle));
  EXPECT_EQ(GPU(LaunchKernel)(touching_kernel().function, 1, 1, nullptr, 0, native), GPU(ErrorInvalidResourceHandle));
  EXPECT_EQ(GPU(MemcpyAsync)(other.data(), other.data() + 1, 1, GPU(MemcpyDefault), native), GPU(Success));
  EXPECT_GT(std::exchange(fake::state().hidden_stagings, 0), 0);
  EXPECT_NE(fake::complaints().find("leaked: event"), std::string::npos);
  EXPECT_EQ(GPU(GetLastError)(), GPU(ErrorInvalidResourceHandle));
  EXPECT_EQ(GPU(EventDestroy)(event), GPU(Success));
}

}  // namespace
}  // namespace yoke::test
