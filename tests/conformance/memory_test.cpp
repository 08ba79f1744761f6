#include <algorithm>
#include <cstring>
#include <set>

#include "conformance/fixture.hpp"
#include "runtime/pageable_copier.hpp"

namespace yoke::test {
namespace {

constexpr std::array allocated_kinds{MemoryKind::device, MemoryKind::pinned, MemoryKind::managed};

/// A box of up to 20 KiB, at any alignment, in buffers of `room` bytes.
struct RandomBox {
  static constexpr std::size_t room = 1 << 16;

  explicit RandomBox(std::mt19937& random) {
    const std::size_t word = std::size_t{1} << random() % 5;
    extent = {word * (1 + random() % (random() % 2 == 0 ? 3 : 400 / word)), 1 + random() % 12, 1 + random() % 4};
    for (Side* side : {&to, &from}) {
      side->offset = word * (random() % 20);
      side->pitch.row = extent.row_bytes + word * (random() % 3);
      side->pitch.plane = side->pitch.row * (extent.rows + random() % 2);
    }
  }

  [[nodiscard]] BoxCopy between(void* target, const void* source) const {
    return {static_cast<std::byte*>(target) + to.offset, to.pitch, static_cast<const std::byte*>(source) + from.offset,
            from.pitch, extent};
  }

  void apply(unsigned char* target, const unsigned char* source) const {
    for (std::size_t plane = 0; plane < extent.planes; ++plane) {
      for (std::size_t row = 0; row < extent.rows; ++row) {
        std::memcpy(target + to.offset + plane * to.pitch.plane + row * to.pitch.row,
                    source + from.offset + plane * from.pitch.plane + row * from.pitch.row, extent.row_bytes);
      }
    }
  }

  struct Side {
    std::size_t offset;
    Pitch pitch;
  } to{}, from{};
  Extent extent;
};

TEST_P(Conformance, DevicesDescribeThemselves) {
  std::set<std::string> labels;
  for (const Device& device : all()) {
    const DeviceInfo& info = device.info();
    EXPECT_TRUE(labels.insert(info.label).second && info.label.starts_with(info.backend)) << info.label;
    EXPECT_FALSE(info.name.empty() || info.uuid.empty());
    EXPECT_GE(info.processors, 1);
    EXPECT_GT(device.free_bytes(), 0);
    EXPECT_LE(device.free_bytes(), info.memory_bytes);
    EXPECT_TRUE(device.has_peer_access_to(device));
    if (info.partitions == 1) continue;
    EXPECT_EQ(info.uuid, a().info().uuid);
    // SYCL sub-devices have a context each.
    EXPECT_EQ(device.peers().size(), info.kernel_kind == KernelKind::sycl ? 0 : all().size() - 1);
  }
}

TEST_P(Conformance, PointersAreKnownForAsLongAsTheirMemoryLives) {
  const Stream stream(b());
  for (const MemoryKind kind : allocated_kinds) {
    for (const bool pooled : {false, true}) {
      Buffer buffer = pooled ? Buffer(MemoryPool(b(), kind), 1000, stream) : Buffer(b(), 1000, kind);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % 256, 0);
      const std::byte* inside = buffer.data() + 999;
      const Buffer moved = std::move(buffer);
      EXPECT_TRUE(pointer_info(inside).kind == kind && pointer_info(inside).device == b());
    }
  }
  const int local = 0;
  EXPECT_TRUE(pointer_info(&local).kind == MemoryKind::pageable && !pointer_info(&local).device);
  EXPECT_EQ(Buffer(a(), 0).data(), nullptr);
}

TEST_P(Conformance, RunningOutOfMemoryNamesTheBytesAndLeavesTheDeviceUsable) {
  const std::size_t too_many = 2 * b().info().memory_bytes;
  const std::string words = b().label() + ": " + std::to_string(too_many) + " bytes";
  const Stream stream(b());
  EXPECT_TRUE(throws<OutOfMemory>([&] { Buffer(b(), too_many); }, words));
  EXPECT_TRUE(throws<OutOfMemory>([&] { Buffer(MemoryPool(b()), too_many, stream); }, words));
  EXPECT_TRUE(throws<OutOfMemory>([&] { Buffer(b(), std::size_t{1} << 50, MemoryKind::pinned); }, "the host of"));
  const Buffer buffer(b(), 100);
  fill_bytes(buffer.data(), std::byte{7}, 100, stream);
  EXPECT_EQ(download(buffer, stream), Bytes(100, 7));
}

TEST_P(Conformance, AccessIsEnabledPerPoolAndPeer) {
  const MemoryPool pool(b());
  const MemoryPool other(b());
  EXPECT_TRUE(pool.is_accessible_from(b()) && MemoryPool(b(), MemoryKind::pinned).is_accessible_from(a()));
  EXPECT_EQ(pool.is_accessible_from(a()), a() == b());
  if (!a().has_peer_access_to(b())) {
    EXPECT_TRUE(throws<Unavailable>([&] { pool.enable_access(a()); }, "no peer access"));
    return;
  }
  pool.enable_access(a());
  pool.enable_access(a());
  EXPECT_TRUE(pool.is_accessible_from(a()));
  EXPECT_EQ(other.is_accessible_from(a()), a() == b());
  pool.disable_access(a());
  EXPECT_EQ(pool.is_accessible_from(a()), a() == b());
}

TEST_P(Conformance, BoxesAreCopiedBetweenAnyTwoKindsOfMemoryOnAnyStream) {
  constexpr std::size_t room = RandomBox::room;
  const std::array streams{Stream(a()), Stream(b())};
  std::vector<Buffer> buffers;
  buffers.emplace_back(a(), room);
  for (const MemoryKind kind : allocated_kinds) buffers.emplace_back(b(), room, kind);
  buffers.emplace_back(reachable_pool(), room, streams[1]);
  streams[1].sync();
  Bytes pageable(room);
  std::vector<void*> places{pageable.data()};
  for (const Buffer& buffer : buffers) places.push_back(buffer.data());
  std::vector<Bytes> expected;
  for (void* place : places) upload(place, expected.emplace_back(random_bytes(room, expected.size())), streams[0]);

  std::mt19937 random(1);
  for (std::size_t trial = 0; trial < 8 * places.size() * places.size(); ++trial) {
    const std::size_t from = trial / 8 / places.size();
    const std::size_t to = trial / 8 % places.size();
    if (from == to) continue;
    const Stream& stream = streams[trial % 2];
    const RandomBox box(random);
    box.apply(expected[to].data(), expected[from].data());
    if (trial % 8 < 6) {
      copy(box.between(places[to], places[from]), stream);
    } else {
      copy_staged(box.between(places[to], places[from]), stream);
    }
    Bytes actual(room);
    copy(actual.data(), places[to], room, stream);
    stream.sync();
    ASSERT_EQ(std::memcmp(actual.data(), expected[to].data(), room), 0) << "from " << from << " to " << to;
  }
}

TEST_P(Conformance, LargeStagedCopiesComeInOrderedPieces) {
  const Bytes data = random_bytes(7'000'000, 2);
  const Stream stream(a());
  const Buffer source(a(), data.size());
  const Buffer target(b(), data.size());
  for (const Extent extent : {Extent{6'900'001}, Extent{2'300'001, 3}, Extent{1001, 2300, 3}, Extent{999, 100, 60}}) {
    const Pitch pitch{extent.row_bytes + 3, (extent.row_bytes + 3) * (extent.rows + 1)};
    Bytes expected(data.size());
    for (std::size_t line = 0; line < extent.rows * extent.planes; ++line) {
      std::memcpy(&expected[line * extent.row_bytes],
                  &data[line / extent.rows * pitch.plane + line % extent.rows * pitch.row], extent.row_bytes);
    }
    copy(source.data(), data.data(), data.size(), stream);
    const Bytes zeros(data.size());
    copy(target.data(), zeros.data(), zeros.size(), stream);
    copy_staged({target.data(), Pitch::packed(extent), source.data(), pitch, extent}, stream);
    fill_bytes(source.data(), std::byte{0}, data.size(), stream);
    ASSERT_EQ(std::memcmp(download(target, stream).data(), expected.data(), data.size()), 0) << extent.row_bytes;
  }
}

TEST_P(Conformance, AKernelCopiesManyBoxesOfAnyAlignmentToAndFromAPeer) {
  constexpr std::size_t room = RandomBox::room;
  constexpr std::size_t most = 40;
  const Stream stream(a());
  const Bytes data = random_bytes(room, 3);
  std::mt19937 random(4);
  for (const std::size_t count : {std::size_t{1}, std::size_t{4}, std::size_t{5}, std::size_t{26}, most}) {
    const bool pushes = count % 2 == 0;
    const Buffer source(pushes ? MemoryPool(a()) : reachable_pool(), room, stream);
    const Buffer target(pushes ? reachable_pool() : MemoryPool(a()), count * room, stream);
    copy(source.data(), data.data(), room, stream);
    fill_bytes(target.data(), std::byte{0}, target.size_bytes(), stream);
    Bytes expected(target.size_bytes());
    std::vector<BoxCopy> boxes(1);  // an empty box is skipped
    for (std::size_t index = 0; index < count; ++index) {
      const RandomBox box(random);
      box.apply(&expected[index * room], data.data());
      boxes.push_back(box.between(target.data() + index * room, source.data()));
    }
    copy_by_kernel(boxes, stream);
    ASSERT_EQ(std::memcmp(download(target, stream).data(), expected.data(), expected.size()), 0) << count;
  }
}

TEST_P(Conformance, ManagedMemoryTakesAdviceAndIsSeenByTheHost) {
  const Stream stream(a());
  const Buffer buffer(b(), 5000, MemoryKind::managed);
  buffer.advise_placement(stream, all());
  fill_bytes(buffer.data(), std::byte{9}, 5000, stream);
  stream.sync();
  EXPECT_EQ(std::count(buffer.data(), buffer.data() + 5000, std::byte{9}), 5000);
  EXPECT_TRUE(throws<InputError>([&] { Buffer(a(), 1).advise_placement(stream, {}); }, "only managed"));
}

TEST_P(Conformance, MalformedCopiesAreRefused) {
  const Stream stream(a());
  const Buffer to(a(), 1000);
  const Buffer from(a(), 1000);
  const auto copy_with = [&](Pitch pitch) { copy({to.data(), pitch, from.data(), {10, 100}, {8, 4, 2}}, stream); };
  EXPECT_TRUE(throws<InputError>([&] { copy_with({7, 70}); }, "pitch of 7 bytes"));
  EXPECT_TRUE(throws<InputError>([&] { copy_with({10, 30}); }, "plane pitch of 30 bytes"));
  EXPECT_TRUE(throws<InputError>([&] { copy_with({10, 45}); }, "plane pitch of 45 bytes"));
  EXPECT_TRUE(throws<InputError>([&] { copy(to.data(), nullptr, 1, stream); }, "source of a copy is a null"));
  copy(nullptr, nullptr, 0, stream);
}

/// Each large copy must come after the small fill that precedes it in the stream.
TEST_P(Conformance, SeveralThreadsCopyOrdinaryMemoryInTheOrderOfAStream) {
  using detail::PageableCopier;
  constexpr std::size_t bytes = PageableCopier::least_bytes + PageableCopier::piece_bytes + 24;
  std::vector<std::uint64_t> sent(bytes / 8);
  std::ranges::generate(sent, std::mt19937_64(5));
  std::vector<std::uint64_t> back(sent.size() + 1, 7);
  const Buffer memory(a(), bytes);
  const Stream stream(a());
  PageableCopier copier;
  fill_bytes(memory.data(), std::byte{0}, 16, stream);
  copier.copy(memory.data(), sent.data(), bytes, stream);
  fill_bytes(memory.data(), std::byte{0}, 8, stream);
  copier.copy(back.data(), memory.data(), bytes, stream);
  stream.sync();
  sent.front() = 0;
  sent.push_back(7);
  EXPECT_TRUE(back == sent);
}

}  // namespace
}  // namespace yoke::test
