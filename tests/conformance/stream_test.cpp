#include <thread>

#include <yoke/runtime/detail/launch.hpp>

#include "backends/cpu/cpu.hpp"
#include "conformance/fixture.hpp"

namespace yoke::test {
namespace {

constexpr std::size_t size = 1 << 20;

TEST_P(Conformance, AWaitHoldsWorkUntilAnEventOfAnyDevice) {
  const std::array streams{Stream(a()), Stream(b(), Stream::Priority::high)};
  const std::array buffers{Buffer(a(), size), Buffer(b(), size)};
  const Event event(a());  // recorded again and again, in both devices' streams
  streams[0].wait(event);
  EXPECT_TRUE(event.is_done());
  Bytes expected(size);
  fill_bytes(buffers[0].data(), std::byte{0}, size, streams[0]);
  streams[0].record(event);
  for (int hop = 1; hop <= 20; ++hop) {
    const Stream& stream = streams[hop % 2];
    stream.wait(event);
    copy(buffers[hop % 2].data(), buffers[1 - hop % 2].data(), size, stream);
    fill_bytes(buffers[hop % 2].data() + size - hop, static_cast<std::byte>(hop), 1, stream);
    expected[size - hop] = hop;
    stream.record(event);
  }
  event.sync();
  EXPECT_TRUE(event.is_done() && streams[0].is_done() && streams[1].is_done());
  EXPECT_TRUE(download(buffers[0], streams[0]) == expected);
}

TEST_P(Conformance, ACombinedEventKeepsItsPartsAsTheyWere) {
  const Buffer gathered(a(), all().size() * size, MemoryKind::pinned);
  const Stream idle(a());
  std::vector<Stream> streams;
  std::vector<Event> events;
  Bytes expected;
  for (const Device& device : all()) {
    const auto mark = static_cast<unsigned char>(1 + streams.size());
    fill_bytes(gathered.data() + expected.size(), std::byte{mark}, size, streams.emplace_back(device));
    events.push_back(streams.back().record());
    expected.insert(expected.end(), size, mark);
  }
  const Event filled = Event::combine(events);
  for (const Event& event : events) idle.record(event);
  const Stream reader(b());
  reader.wait(filled);
  EXPECT_TRUE(download(gathered, reader) == expected);
  EXPECT_TRUE(filled.is_done() && Event::combine({}).is_done());
}

TEST_P(Conformance, TimedEventsMeasureWork) {
  const Stream stream(b());
  const Buffer buffer(b(), size);
  const Event start(b(), Event::Timing::on);
  const Event stop(b(), Event::Timing::on);
  EXPECT_TRUE(throws<InputError>([&] { return stop.since(start); }, "recorded"));
  stream.record(start);
  fill_bytes(buffer.data(), std::byte{1}, size, stream);
  stream.record(stop);
  stop.sync();
  EXPECT_GT(stop.since(start).count(), 0);
  EXPECT_TRUE(throws<InputError>([&] { return stream.record().since(start); }, "Timing::on"));
}

TEST_P(Conformance, TheLastHandleToAStreamWaitsForItsWork) {
  const Buffer buffer(a(), size, MemoryKind::pinned);
  fill_bytes(buffer.data(), std::byte{5}, size, Stream(a()));
  EXPECT_EQ(buffer.data()[size - 1], std::byte{5});
}

TEST_P(Conformance, DataAndEventsCrossToTheCpuBackEnd) {
  const Device host = cpu::open()->devices().front();
  const Bytes data = random_bytes(size, 5);
  const Stream theirs(host);
  const Stream ours(b());
  const std::array buffers{Buffer(host, size), Buffer(b(), size), Buffer(host, size), Buffer(b(), size)};
  copy(buffers[0].data(), data.data(), size, theirs);
  ours.wait(theirs.record());
  copy(buffers[1].data(), buffers[0].data(), size, ours);
  theirs.wait(ours.record());
  copy(buffers[2].data(), buffers[1].data(), size, theirs);
  copy(buffers[3].data(), buffers[2].data(), size, theirs);
  EXPECT_EQ(copy_route(buffers[3].data(), buffers[2].data(), theirs), Route::staged);
  EXPECT_TRUE(download(buffers[3], theirs) == data);
}

TEST_P(Conformance, ThreadsDriveTheDevicesAtOnce) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::size_t index = 0; index < 4; ++index) {
    threads.emplace_back([this, index] {
      const Device& device = all()[index % all().size()];
      device.bind_this_thread();
      const Stream stream(device);
      const MemoryPool pool(device);
      for (std::size_t round = 1; round <= 20; ++round) {
        const Bytes data = random_bytes(100 * round, index);
        const Buffer first(pool, data.size(), stream);
        const Buffer second(b(), data.size());
        copy(first.data(), data.data(), data.size(), stream);
        copy(second.data(), first.data(), data.size(), stream);
        EXPECT_EQ(download(second, stream), data);
      }
    });
  }
}

TEST_P(Conformance, AGraphReplaysWorkAcrossDevicesOrIsRefused) {
  const Stream stream(a());
  if (!a().info().captures_graphs) {
    EXPECT_TRUE(throws<Unavailable>([&] { detail::capture(stream, [] {}); }, "cannot capture a graph"));
    return;
  }
  const MemoryPool pool = reachable_pool();
  const Stream side(pool.device(), Stream::Priority::high);
  const Buffer first(a(), size);
  const Buffer second(pool, size, side);
  const Buffer third(pool, size, side);
  fill_bytes(third.data(), std::byte{0}, size, side);
  side.sync();
  const auto graph = detail::capture(stream, [&] {
    copy(second.data(), first.data(), size, stream);
    side.wait(stream.record());
    const BoxCopy box{.to = third.data(), .from = second.data(), .extent = {size}};
    copy_by_kernel({&box, 1}, side);
    stream.wait(side.record());
  });
  EXPECT_TRUE(download(third, stream) == Bytes(size));
  for (const std::uint64_t seed : {6, 7}) {
    const Bytes data = random_bytes(size, seed);
    upload(first.data(), data, stream);
    graph->launch();
    EXPECT_TRUE(download(third, stream) == data);
  }
  EXPECT_TRUE(throws<InputError>([&] { detail::capture(stream, [] { throw InputError("mine"); }); }, "mine"));
  stream.sync();
}

}  // namespace
}  // namespace yoke::test
