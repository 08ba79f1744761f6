#include <cstring>
#include <numeric>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>

#include "conformance/support.hpp"
#include "splits.hpp"

namespace yoke::test {
namespace {

template <class T>
struct Array {
  Array(const Stream& on, std::size_t count, std::uint64_t seed)
      : stream(on), buffer(on.device(), count * sizeof(T)), host(count) {
    const Bytes bytes = random_bytes(buffer.size_bytes(), seed);
    if (count > 0) std::memcpy(host.data(), bytes.data(), bytes.size());
    store();
  }
  void store() const {
    copy(data(), host.data(), buffer.size_bytes(), stream);
    stream.sync();
  }
  [[nodiscard]] T* data() const { return buffer.data<T>(); }
  /// Whether the device's array is `source` in this order.
  [[nodiscard]] bool holds(const std::vector<T>& source, const std::vector<std::size_t>& order) {
    copy(host.data(), data(), buffer.size_bytes(), stream);
    stream.sync();
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (host[i] != source[order[i]]) return false;
    }
    return true;
  }

  Stream stream;
  Buffer buffer;
  std::vector<T> host;
};

/// The indexes of the keys in a stable split, after checking the counts.
template <class Key>
std::vector<std::size_t> expected_order(const std::vector<Key>& keys, const SplitCall& call) {
  std::vector<std::vector<std::size_t>> lists(call.ways);
  for (std::size_t i = 0; i < keys.size(); ++i) lists[static_cast<unsigned>(keys[i]) % call.modulus].push_back(i);
  std::vector<std::size_t> order;
  std::vector<std::size_t> counts;
  for (const auto& list : lists) {
    order.insert(order.end(), list.begin(), list.end());
    counts.push_back(list.size());
  }
  EXPECT_EQ(call.scratch.counts(), counts);
  return order;
}

template <class Key, class Value>
void check_pairs(const SplitCall& call) {
  const Array<Key> keys(call.stream, call.count, 1);
  const Array<Value> values(call.stream, call.count, 2);
  Array<Key> keys_out(call.stream, call.count, 3);
  Array<Value> values_out(call.stream, call.count, 4);
  split(call, keys.data(), values.data(), keys_out.data(), values_out.data());
  const auto order = expected_order(keys.host, call);
  EXPECT_TRUE(keys_out.holds(keys.host, order));
  EXPECT_TRUE(values_out.holds(values.host, order));
}

void check_positions(const SplitCall& call) {
  const Array<std::uint64_t> keys(call.stream, call.count, 5);
  Array<std::uint64_t> keys_out(call.stream, call.count, 6);
  Array<std::uint32_t> positions(call.stream, call.count, 7);
  split(call, keys.data(), keys_out.data(), positions.data());
  const auto order = expected_order(keys.host, call);
  std::vector<std::uint32_t> indexes(call.count);
  std::iota(indexes.begin(), indexes.end(), 0);
  EXPECT_TRUE(keys_out.holds(keys.host, order));
  EXPECT_TRUE(positions.holds(indexes, order));
}

void check_bytes(const SplitCall& call) {
  const Array<std::uint8_t> keys(call.stream, call.count, 8);
  Array<std::uint8_t> keys_out(call.stream, call.count, 9);
  split(call, keys.data(), keys_out.data());
  EXPECT_TRUE(keys_out.holds(keys.host, expected_order(keys.host, call)));
}

void check_device(const Device& device) {
  const Stream stream(device);
  MultisplitScratch scratch(device);
  for (const std::size_t count : {0, 1, 33, 4096, 70'001}) {
    // A modulus below the number of ways leaves some empty, and 1 sends every key the same way.
    for (const auto& [ways, modulus] : {std::pair{1, 1U}, {3, 3U}, {8, 8U}, {8, 1U}, {9, 7U}, {40, 1U}, {256, 256U}}) {
      SCOPED_TRACE(testing::Message() << count << " keys, " << ways << " ways, modulus " << modulus);
      for (const auto check : {check_pairs<std::uint32_t, std::uint32_t>, check_positions, check_bytes,
                               check_pairs<std::uint8_t, Halves<3>>, check_pairs<std::uint8_t, Halves<8>>})
        check({stream, scratch, count, ways, modulus});
    }
  }

  const Array<std::uint8_t> keys(stream, 10'000, 1);
  const Array<std::uint8_t> keys_out(stream, 10'000, 2);
  split({stream, scratch, 10'000, 4, 5}, keys.data(), keys_out.data());
  EXPECT_TRUE(throws<InputError>([&] { (void)scratch.counts(); }, "a way outside 0 to 3"));
  check_bytes({stream, scratch, 100, 4, 4});
}

TEST(Multisplit, IsStableOnTheChosenDevice) {
  const char* choice = std::getenv("YOKE_TEST_DEVICES");
  check_device(devices(choice != nullptr ? choice : "cpu").back());
}

TEST(Multisplit, IsStableOnSim) { check_device(Simulation(Machine(1)).devices().front()); }

TEST(Multisplit, IsStableOnAGpu) {
  if (backends().front().devices.empty()) GTEST_SKIP() << "there is no GPU";
  const Device device = devices("gpu").front();
  check_device(device);
  MultisplitScratch scratch(device);
  for (const int ways : {8, 200}) {  // with several tiles to a range
    check_pairs<std::uint32_t, std::uint32_t>({Stream(device), scratch, 17'000'001, ways, static_cast<unsigned>(ways)});
  }
}

TEST(Multisplit, ScratchOrdersItsUsesAcrossStreams) {
  const Device device = Simulation(Machine(1)).devices().front();
  const Stream first(device);
  const Stream second(device);
  MultisplitScratch scratch(device);
  const Array<std::uint8_t> keys(first, 9000, 1);
  Array<std::uint8_t> halves(first, 9000, 2);
  Array<std::uint8_t> thirds(second, 9000, 3);
  split({first, scratch, 9000, 2, 2}, keys.data(), halves.data());
  const SplitCall later{second, scratch, 9000, 3, 3};
  split(later, keys.data(), thirds.data());
  EXPECT_TRUE(thirds.holds(keys.host, expected_order(keys.host, later)));
}

TEST(Multisplit, RefusesBadArguments) {
  const std::vector<Device> two = devices("cpu/2");
  const Stream stream(two[0]);
  MultisplitScratch scratch(two[0]);
  const Buffer memory(two[0], 200);
  auto* keys = memory.data<std::uint8_t>();
  const auto refused = [&](const Stream& on, int ways, std::uint8_t* out, const char* words) {
    return throws<InputError>([&] { split({on, scratch, 100, ways, 1}, keys, out); }, words);
  };
  EXPECT_TRUE(refused(stream, 0, keys + 100, "1 to 256 ways, not 0"));
  EXPECT_TRUE(refused(stream, 257, keys + 100, "not 257"));
  EXPECT_TRUE(refused(stream, 2, keys + 99, "in place"));
  EXPECT_TRUE(refused(stream, 2, nullptr, "null"));
  EXPECT_TRUE(refused(Stream(two[1]), 2, keys + 100, "cannot use the scratch of"));

  const SplitCall too_many{stream, scratch, (std::size_t{1} << 32) + 1, 2, 2};
  EXPECT_TRUE(throws<InputError>([&] { split(too_many, nullptr, nullptr, nullptr); }, "more than 32 bits"));

  const MultisplitScratch taken = std::move(scratch);
  EXPECT_TRUE(refused(stream, 2, keys + 100, "moved from"));
  EXPECT_TRUE(throws<InputError>([&] { (void)scratch.counts(); }, "moved from"));  // NOLINT(bugprone-use-after-move)
}

}  // namespace
}  // namespace yoke::test
