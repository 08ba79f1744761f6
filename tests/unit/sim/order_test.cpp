// The simulation reports every missing wait, and nothing else.

#include <algorithm>
#include <barrier>
#include <numeric>
#include <set>
#include <thread>

#include <yoke/assembly/simulation.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "backends/sim/region.hpp"
#include "conformance/support.hpp"

namespace yoke::test {
namespace {

detail::MemoryAccess cells(const unsigned* first, std::size_t count, bool writes) {
  return {.data = first, .extent = {count * sizeof(unsigned)}, .writes = writes};
}

/// A periodic 1D stencil, updated in place, whose devices push their edge cells into their neighbours' halos. Each
/// wait guards a hazard of its own.
class Ring {
 public:
  static constexpr int devices = 4;
  static constexpr int width = 5;
  static constexpr int steps = 3;

  explicit Ring(const Simulation& simulation) {
    const std::vector<Device> all = simulation.devices();
    for (int index = 0; index < devices; ++index) {
      const MemoryPool pool(all[index]);
      for (const int other : neighbours(index)) pool.enable_access(all[other]);
      const Stream stream(all[index]);
      parts_.push_back(
          {stream, Buffer(pool, (width + 2) * sizeof(unsigned), stream), Event(all[index]), Event(all[index])});
      std::iota(cell(index, 1), cell(index, width + 1), index * width);
      stream.sync();
    }
  }

  void send(int index, int step) {
    const auto [left, right] = neighbours(index);
    const Stream& stream = parts_[index].stream;
    for (const int other : {left, right}) {
      if (step > 0) stream.wait(parts_[other].swept);
    }
    copy(cell(left, width + 1), cell(index, 1), sizeof(unsigned), stream);
    copy(cell(right, 0), cell(index, width), sizeof(unsigned), stream);
    stream.record(parts_[index].sent);
  }

  void sweep(int index) {
    const Stream& stream = parts_[index].stream;
    for (const int other : neighbours(index)) stream.wait(parts_[other].sent);
    unsigned* row = cell(index, 0);
    const auto run = [row](std::int64_t) {
      const std::vector<unsigned> old(row, row + width + 2);
      for (int x = 1; x <= width; ++x) row[x] = 3 * old[x - 1] + old[x] + 5 * old[x + 1];
    };
    detail::launch(stream, {"sweep", 1, run, {cells(row, width + 2, false), cells(row + 1, width, true)}});
    stream.record(parts_[index].swept);
  }

  std::vector<unsigned> run() {
    for (int step = 0; step < steps; ++step) {
      for (int index = 0; index < devices; ++index) send(index, step);
      for (int index = 0; index < devices; ++index) sweep(index);
    }
    return result();
  }

  void sync(int index) { parts_[index].stream.sync(); }

  std::vector<unsigned> result() {
    std::vector<unsigned> all;
    for (int index = 0; index < devices; ++index) {
      sync(index);
      all.insert(all.end(), cell(index, 1), cell(index, width + 1));
    }
    return all;
  }

  static std::vector<unsigned> oracle() {
    constexpr int size = devices * width;
    std::vector<unsigned> all(size);
    std::iota(all.begin(), all.end(), 0);
    for (int step = 0; step < steps; ++step) {
      const std::vector<unsigned> old = all;
      for (int x = 0; x < size; ++x) all[x] = 3 * old[(x + size - 1) % size] + old[x] + 5 * old[(x + 1) % size];
    }
    return all;
  }

 private:
  struct Part {
    Stream stream;
    Buffer row;
    Event sent;
    Event swept;
  };

  static std::array<int, 2> neighbours(int index) { return {(index + devices - 1) % devices, (index + 1) % devices}; }
  unsigned* cell(int index, int x) { return parts_[index].row.data<unsigned>() + x; }

  std::vector<Part> parts_;
};

TEST(SimOrder, AHaloExchangeIsRightUnderEverySeed) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Simulation simulation(Machine(Ring::devices), {.seed = seed});
    ASSERT_EQ(Ring(simulation).run(), Ring::oracle()) << seed;
    ASSERT_TRUE(simulation.violations().empty());
  }
}

TEST(SimOrder, RemovingAnyOneWaitFromAHaloExchangeIsReported) {
  const Simulation whole((Machine(Ring::devices)));
  Ring(whole).run();
  ASSERT_EQ(whole.waits(), 2 * Ring::devices * (2 * Ring::steps - 1));
  for (std::size_t wait = 0; wait < whole.waits(); ++wait) {
    const Simulation simulation(Machine(Ring::devices), {.seed = wait, .lost_wait = wait});
    EXPECT_TRUE(throws<SimViolation>([&] { Ring(simulation).run(); }, "missing wait")) << wait;
  }
}

TEST(SimOrder, AThreadForEachDeviceCanDriveIt) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Simulation simulation(Machine(Ring::devices), {.seed = seed});
    Ring ring(simulation);
    std::barrier phase(Ring::devices);
    std::vector<std::jthread> threads;
    threads.reserve(Ring::devices);
    for (int index = 0; index < Ring::devices; ++index) {
      threads.emplace_back([&, index] {
        for (int step = 0; step < Ring::steps; ++step) {
          ring.send(index, step);
          phase.arrive_and_wait();
          ring.sweep(index);
          if ((index + step) % 2 == 0) ring.sync(index);
          phase.arrive_and_wait();
        }
        ring.sync(index);
      });
    }
    threads.clear();
    ASSERT_EQ(ring.result(), Ring::oracle()) << seed;
  }
}

TEST(SimOrder, WorkIsDeferredAndItsOrderFollowsTheSeed) {
  const auto order_under = [](std::uint64_t seed) {
    const std::vector<Device> devices = Simulation(Machine(2), {.seed = seed}).devices();
    const std::array streams{Stream(devices[0]), Stream(devices[1])};
    std::string order;
    for (const int index : {0, 1}) {
      detail::launch(streams[index], {"mark", 2, [&, index](std::int64_t task) { order += "abcd"[2 * index + task]; }});
    }
    EXPECT_EQ(order, "");
    Event::combine(std::array{streams[0].record(), streams[1].record()}).sync();
    return order;
  };
  std::set<std::string> orders;
  for (std::uint64_t seed = 0; seed < 300; ++seed) orders.insert(order_under(seed));
  EXPECT_EQ(orders.size(), 8);
  EXPECT_EQ(order_under(7), order_under(7));
}

TEST(SimOrder, RegionsOverlapExactlyWhenTheyShareAByte) {
  std::mt19937 random(1);
  const std::vector<std::byte> memory(512);
  int overlapping = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<int> marks(memory.size());
    const auto draw = [&] {
      const Extent extent{1 + random() % 3, 1 + random() % 4, 1 + random() % 3};
      const std::size_t row = extent.row_bytes + random() % 9;
      const Pitch pitch{row, row * (extent.rows + random() % 3)};
      const std::size_t start = random() % 40;
      for (std::size_t byte = 0; byte < extent.bytes(); ++byte) {
        const std::size_t line = byte / extent.row_bytes;
        ++marks[start + line / extent.rows * pitch.plane + line % extent.rows * row + byte % extent.row_bytes];
      }
      return sim::Region(&memory[start], pitch, extent);
    };
    const sim::Region first = draw();
    const sim::Region second = draw();
    const bool share = std::ranges::count(marks, 2) > 0;
    ASSERT_EQ(first.overlaps(second), share) << trial;
    overlapping += share ? 1 : 0;
  }
  EXPECT_GT(overlapping, 500);
  EXPECT_LT(overlapping, 2500);
}

class SimMemory : public testing::Test {
 protected:
  void fill(void* data, const Stream& stream) { fill_bytes(data, std::byte{1}, 64, stream); }

  Simulation simulation_{Machine(2), {.memory_bytes = 1000}};
  std::vector<Device> devices_ = simulation_.devices();
  Stream first_{devices_[0]};
  Stream second_{devices_[0]};
};

TEST_F(SimMemory, OnlyASyncThatCoversTheWorkOrdersIt) {
  const Buffer buffer(devices_[0], 64);
  const Event too_early = first_.record();
  fill(buffer.data(), first_);
  too_early.sync();
  EXPECT_TRUE(throws<SimViolation>([&] { fill(buffer.data(), second_); }, "a fill in stream 0 of sim:0 writes"));
  while (!first_.is_done()) continue;
  fill(buffer.data(), second_);
  second_.sync();
  EXPECT_EQ(simulation_.violations().size(), 1);
}

TEST_F(SimMemory, FreeingMemoryInUseIsReported) {
  fill(Buffer(devices_[0], 64).data(), first_);
  EXPECT_TRUE(throws<SimViolation>([&] { first_.sync(); }, "destroyed while a fill"));

  const MemoryPool pool(devices_[0]);
  {
    const Buffer buffer(pool, 64, first_);
    EXPECT_TRUE(throws<SimViolation>([&] { fill(buffer.data(), second_); }, "its allocation"));
    second_.wait(first_.record());
    fill(buffer.data(), second_);
  }
  EXPECT_TRUE(throws<SimViolation>([&] { first_.sync(); }, "missing wait: freeing"));
}

TEST_F(SimMemory, UsingMemoryThatIsNotThereIsReported) {
  std::byte* stale = Buffer(devices_[0], 64).data();
  EXPECT_TRUE(throws<SimViolation>([&] { fill(stale, first_); }, "has been freed"));
  const Buffer buffer(devices_[0], 100);
  EXPECT_TRUE(throws<SimViolation>([&] { fill(buffer.data() + 40, first_); }, "4 bytes past the end"));
  EXPECT_TRUE(throws<SimViolation>([&] { copy(buffer.data(), buffer.data() + 1, 2, first_); }, "also reads"));
}

TEST_F(SimMemory, AKernelNeedsPeerAccessToBeEnabled) {
  const MemoryPool pool(devices_[1]);
  const Buffer buffer(pool, 64, first_);
  const auto read = [&] {
    detail::launch(first_, {"peek", 1, [](std::int64_t) {}, {cells(buffer.data<unsigned>(), 1, false)}});
  };
  EXPECT_TRUE(throws<SimViolation>(read, "kernel \"peek\" on sim:0 reads memory of sim:1 without peer access"));
  pool.enable_access(devices_[0]);
  read();
  pool.disable_access(devices_[0]);
  EXPECT_TRUE(throws<SimViolation>(read, "without peer access"));
}

TEST_F(SimMemory, EachDeviceHasItsOwnCapacity) {
  Buffer most(devices_[0], 900);
  EXPECT_TRUE(throws<OutOfMemory>([&] { Buffer(devices_[0], 101); }, "sim:0: 101 bytes (101 B) needed, 100 bytes"));
  EXPECT_EQ(devices_[1].free_bytes(), 1000);
  most = {};
  EXPECT_EQ(devices_[0].free_bytes(), 1000);
}

TEST(SimClock, TransfersContendOnlyForWhatTheyShare) {
  constexpr std::size_t bytes = 1'000'000;
  const auto microseconds = [&](const Machine& machine, const std::vector<std::pair<int, int>>& transfers) {
    const Simulation simulation(machine);
    const std::vector<Device> devices = simulation.devices();
    std::vector<Buffer> buffers;
    for (const auto& [from, to] : transfers) {
      const MemoryPool pool(devices[to]);
      pool.enable_access(devices[from]);
      const Stream stream(devices[from]);
      std::byte* source = buffers.emplace_back(MemoryPool(devices[from]), bytes, stream).data();
      copy(buffers.emplace_back(pool, bytes, stream).data(), source, bytes, stream);
    }
    return simulation.modelled_time().count() * 1e6;
  };
  const Machine direct(3, Link::nvlink(2));  // 50 GB/s, so 20 us for a transfer, after 2 us of latency
  EXPECT_NEAR(microseconds(direct, {{0, 1}, {1, 0}, {0, 2}}), 22, 1e-6);
  EXPECT_NEAR(microseconds(direct, {{0, 1}, {0, 1}}), 42, 1e-6);
  EXPECT_NEAR(microseconds(Machine::on_switch(3, 2), {{0, 1}, {1, 2}, {2, 0}}), 22, 1e-6);
  EXPECT_NEAR(microseconds(Machine::on_switch(3, 2), {{0, 2}, {1, 2}}), 42, 1e-6);

  Machine trees(4);  // 80 us for a transfer
  for (int index = 0; index < 4; ++index) trees.device(index).pcie_switch = index / 2;
  EXPECT_NEAR(microseconds(trees, {{0, 1}, {1, 2}}), 82, 1e-6);
  EXPECT_NEAR(microseconds(trees, {{0, 2}, {1, 3}}), 162, 1e-6);
}

}  // namespace
}  // namespace yoke::test
