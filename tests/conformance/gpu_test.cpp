// What only a real GPU can show.

#include <yoke/assembly/devices.hpp>
#include <yoke/core/error.hpp>

#include "backends/gpu/api.hpp"
#include "conformance/kernels.hpp"
#include "conformance/support.hpp"

namespace yoke::test {
namespace {

namespace api = gpu::api;

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    const BackendStatus built = backends().front();
    if (built.devices.empty()) GTEST_SKIP() << built.reason;
  }
  static Device first() { return devices("gpu:0").front(); }
};

TEST_F(Gpu, ForeignPointersAreIdentifiedAndWrapped) {
  const Bytes data = random_bytes(1000, 1);
  const Stream stream(first());
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned, MemoryKind::managed}) {
    void* memory = nullptr;
    ASSERT_EQ(kind == MemoryKind::device   ? api::allocate(&memory, data.size())
              : kind == MemoryKind::pinned ? api::allocate_pinned(&memory, data.size())
                                           : api::allocate_managed(&memory, data.size(), api::attach_globally),
              api::success);
    const std::shared_ptr<void> owner(memory, [kind](void* data) {
      EXPECT_EQ(kind == MemoryKind::pinned ? api::release_pinned(data) : api::release(data), api::success);
    });
    const PointerInfo info = pointer_info(static_cast<std::byte*>(memory) + 500);
    EXPECT_TRUE(info.kind == kind && info.device == first());
    upload(memory, data, stream);
    const Buffer wrapped = Buffer::wrap(first(), memory, data.size(), owner);
    EXPECT_EQ(pointer_info(memory).kind, kind);
    EXPECT_EQ(download(wrapped, stream), data);
  }
  EXPECT_EQ(api::last_error(), api::success);
}

TEST_F(Gpu, AWrappedStreamSharesItsOrderWithItsOwner) {
  api::Stream native = nullptr;
  ASSERT_EQ(api::create_stream(&native, 0, 0), api::success);
  const Buffer buffer(first(), 1 << 24);
  for (api::Stream handle : {native, api::Stream{}}) {
    const Stream stream = Stream::wrap(first(), handle);
    const int value = handle == native ? 3 : 4;
    ASSERT_EQ(api::fill(buffer.data(), value, buffer.size_bytes(), handle), api::success);
    EXPECT_TRUE(download(buffer, stream) == Bytes(buffer.size_bytes(), value));
  }
  EXPECT_EQ(api::destroy_stream(native), api::success);
}

TEST_F(Gpu, APoolTakesWhatIsAskedAndGivesItBack) {
  constexpr double bytes = 1 << 30;
  for (const Device& device : {first(), devices("gpu:0/2").back()}) {
    const Stream stream(device);
    const MemoryPool pool(device);
    const auto before = static_cast<double>(device.free_bytes());
    Buffer buffer(pool, static_cast<std::size_t>(bytes), stream);
    fill_bytes(buffer.data(), std::byte{1}, buffer.size_bytes(), stream);
    EXPECT_NEAR(static_cast<double>(device.free_bytes()), before - bytes, 0.05 * bytes);
    buffer = {};
    EXPECT_NEAR(static_cast<double>(device.free_bytes()), before, 0.05 * bytes);
  }
}

TEST_F(Gpu, PartitionsShareOutTheMultiprocessors) {
  const int whole = first().info().processors;
  for (const int count : {2, 3, 8}) {
    int total = 0;
    for (const Device& part : devices("gpu:0/" + std::to_string(count))) total += part.info().processors;
    EXPECT_LE(total, whole);
    EXPECT_GT(total, whole - 2 * count);
    RecordProperty("multiprocessors_in_" + std::to_string(count), total);
  }
  EXPECT_TRUE(throws<InputError>([] { devices("gpu:0/1000"); }, "splits into at most"));
}

TEST_F(Gpu, IndicesHaveSixtyFourBits) {
  constexpr std::uint64_t count = (std::uint64_t{1} << 32) + 2;
  std::uint64_t total = 0;
  sum_indices(Stream(first()), count, &total);
  EXPECT_EQ(total, count / 2 * (count - 1));
}

}  // namespace
}  // namespace yoke::test
