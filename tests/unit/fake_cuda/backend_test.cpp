#include <cstdlib>

#include <gmock/gmock.h>

#include <yoke/runtime/detail/launch.hpp>

#include "backends/cpu/cpu.hpp"
#include "conformance/fixture.hpp"
#include "unit/fake_cuda/fake.hpp"
#include "unit/fake_cuda/nvtx.hpp"

namespace yoke::test {
namespace {

std::vector<Device> open_devices() { return cuda::open_with(fake::box_kernels())->devices(); }

std::vector<Device> split(const Device& whole, int count) {
  return whole.impl().backend().split(whole.impl(), count)->devices();
}

/// Reads its one argument, a pointer.
detail::GpuKernel touching_kernel(std::size_t shared_bytes = 0, int static_shared_bytes = 0) {
  static fake::Kernel kernel{[](unsigned, void** arguments, std::vector<const void*>& pointers) {
    pointers.push_back(*static_cast<void**>(arguments[0]));
    return fake::Work([] {});
  }};
  kernel.shared_limits.clear();
  kernel.static_shared_bytes = static_shared_bytes;
  return {&kernel, {256, 1, 1}, shared_bytes};
}

void launch_on(const Stream& stream, const detail::GpuKernel& kernel, void* pointer) {
  std::array<void*, 1> arguments{&pointer};
  detail::launch(stream, kernel, {1, 1, 1}, arguments);
}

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
  const detail::GpuKernel kernel = touching_kernel(100 << 10);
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

TEST(FakeCuda, NothingDependsOnOrChangesTheCurrentDevice) {
  for (const int current : {-1, 0, 1, 2}) {
    fake::set_current(current);
    use_everything();
    EXPECT_EQ(fake::context_stack(), current < 0 ? std::vector<int>{} : std::vector{current});
  }
  const std::vector<Device> devices = open_devices();
  const detail::ScopedDevice scope(devices[1]);
  EXPECT_EQ(fake::current(), 1);
}

TEST(FakeCuda, EachCallFailsInTurnAndIsReportedWithoutALeak) {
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
  EXPECT_GE(names.size(), 60) << "the scenario no longer reaches every kind of call";
}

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

TEST(FakeCuda, RefusedAccessLeavesNoErrorAndThatDirectionIsStaged) {
  fake::reset({.refusing_access = {{0, 1}}});
  const std::vector<Device> devices = open_devices();
  const std::array pools{MemoryPool(devices[0]), MemoryPool(devices[1])};
  const std::array streams{Stream(devices[0]), Stream(devices[1])};
  const std::array buffers{Buffer(pools[0], 4, streams[0]), Buffer(pools[1], 4, streams[1])};
  EXPECT_TRUE(throws<DeviceError>([&] { pools[1].enable_access(devices[0]); }, "cuda:1: enabling access from cuda:0"));
  EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
  pools[0].enable_access(devices[1]);
  EXPECT_EQ(copy_route(buffers[1].data(), buffers[0].data(), streams[0]), Route::staged);
  EXPECT_EQ(copy_route(buffers[0].data(), buffers[1].data(), streams[1]), Route::direct);

  const Bytes data = random_bytes(4, 1);
  upload(buffers[0].data(), data, streams[0]);
  const BoxCopy box{.to = buffers[1].data(), .from = buffers[0].data(), .extent = {4}};
  EXPECT_TRUE(throws<DeviceError>([&] { copy_by_kernel({&box, 1}, streams[0]); }, "cuda:0 has no access"));
  copy(box, streams[0]);
  EXPECT_EQ(download(buffers[1], streams[0]), data);
}

TEST(FakeCuda, AccessLastsWhileAnyPartitionHasIt) {
  const std::vector<Device> devices = open_devices();
  const std::vector<Device> parts = split(devices[0], 2);
  const MemoryPool pool(devices[1]);
  const Buffer buffer(pool, 1, Stream(devices[1]));
  for (const Device& part : parts) pool.enable_access(part);
  pool.disable_access(parts[0]);
  EXPECT_TRUE(fake::can_reach(0, buffer.data()));
  pool.disable_access(parts[1]);
  EXPECT_FALSE(fake::can_reach(0, buffer.data()));
}

TEST(FakeCuda, ANewPoolInheritsNoAccess) {
  const std::vector<Device> devices = open_devices();
  MemoryPool(devices[0]).enable_access(devices[1]);
  const Stream stream(devices[0]);
  const MemoryPool pool(devices[0]);
  const Buffer memory(pool, 64, stream);
  EXPECT_FALSE(fake::can_reach(1, memory.data()));
}

TEST(FakeCuda, AGpuWithoutPoolsStillSharesItsMemory) {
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
  EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
}

TEST(FakeCuda, StaticSharedMemoryCountsTowardsTuringsLimit) {
  fake::reset({.shared_bytes = 64 << 10});
  const Device turing = open_devices().front();
  const Stream stream(turing);
  const Buffer memory(turing, 64);
  EXPECT_EQ(detail::resident_blocks(turing, touching_kernel(64 << 10, 8 << 10)), 0);
  EXPECT_THAT([&] { launch_on(stream, touching_kernel(64 << 10, 8 << 10), memory.data()); },
              testing::ThrowsMessage<DeviceError>(testing::HasSubstr("shared memory")));
  EXPECT_GT(detail::resident_blocks(turing, touching_kernel(56 << 10, 8 << 10)), 0);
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

TEST(FakeCuda, ForeignMemoryAndStreamsKeepTheirDevice) {
  const std::vector<Device> devices = open_devices();
  const Stream stream(devices[0]);
  const Buffer mine(devices[0], 100);
  fake::set_current(2);
  void* foreign = nullptr;
  ASSERT_EQ(cudaMalloc(&foreign, 100), cudaSuccess);
  const std::shared_ptr<void> owner(foreign, cudaFree);
  EXPECT_TRUE(pointer_info(static_cast<std::byte*>(foreign) + 99).device == devices[2]);
  EXPECT_EQ(copy_route(mine.data(), foreign, stream), Route::staged);
  EXPECT_TRUE(throws<InputError>([&] { Buffer::wrap(devices[0], foreign, 100); }, "memory of cuda:2 for cuda:0"));
  EXPECT_TRUE(throws<InputError>([&] { Stream::wrap(devices[1], stream.native()); }, "stream of cuda:0 for cuda:1"));

  const Buffer wrapped = Buffer::wrap(devices[2], foreign, 100, owner);
  EXPECT_EQ(owner.use_count(), 2);
  const Bytes data = random_bytes(100, 1);
  upload(mine.data(), data, stream);
  copy(wrapped.data(), mine.data(), 100, stream);
  EXPECT_EQ(download(wrapped, stream), data);
}

TEST(FakeCuda, AStickyFaultAndAStallNameTheDevice) {
  const Notices expected_from_cleanup;
  const std::vector<Device> devices = open_devices();
  const Stream stream(devices[1]);
  fake::state().stalled = true;
  EXPECT_TRUE(throws<Timeout>([&] { stream.sync(Seconds(0.001)); }, "cuda:1 did not finish its work within 0.001 s"));
  fake::state().stalled = false;
  const Buffer unreachable(devices[0], 1);
  launch_on(stream, touching_kernel(), unreachable.data());
  EXPECT_TRUE(throws<DeviceError>([&] { stream.sync(); }, "cuda:1: a stream's work failed: an illegal memory access"));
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

TEST(FakeCuda, AHotPathMakesOneCallBesideSelectingTheDevice) {
  const std::vector<Device> devices = open_devices();
  const Stream stream(devices[0]);
  const MemoryPool pool(devices[1]);
  pool.enable_access(devices[0]);
  const Buffer from(devices[0], 8);
  const Buffer to(pool, 8, stream);
  const Event event(devices[0]);
  const detail::GpuKernel kernel = touching_kernel(100 << 10);
  launch_on(stream, kernel, to.data());
  const BoxCopy box{.to = to.data(), .from = from.data(), .extent = {8}};

  const std::size_t before = fake::state().calls;
  launch_on(stream, kernel, to.data());
  copy(box, stream);
  copy_by_kernel({&box, 1}, stream);
  stream.record(event);
  stream.wait(event);
  EXPECT_EQ(fake::state().calls - before, 5 * 4);  // get, push, the call, pop
}

TEST(FakeCuda, TheFakeItselfRefusesWhatTheDriverDoes) {
  const std::vector<Device> devices = open_devices();
  const Stream stream(devices[0]);
  auto* native = static_cast<cudaStream_t>(stream.native());
  const Buffer other(devices[1], 2);
  fake::set_current(1);
  cudaEvent_t event = nullptr;
  ASSERT_EQ(cudaEventCreateWithFlags(&event, 0), cudaSuccess);
  EXPECT_EQ(cudaEventRecord(event, native), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaLaunchKernel(touching_kernel().function, 1, 1, nullptr, 0, native), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaMemcpyAsync(other.data(), other.data() + 1, 1, cudaMemcpyDefault, native), cudaSuccess);
  EXPECT_GT(std::exchange(fake::state().hidden_stagings, 0), 0);
  EXPECT_NE(fake::complaints().find("leaked: event"), std::string::npos);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidResourceHandle);
  cudaEventDestroy(event);
}

}  // namespace
}  // namespace yoke::test
