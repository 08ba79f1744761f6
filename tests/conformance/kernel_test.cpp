#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/runtime/parallel.hpp>

#include "conformance/fixture.hpp"
#include "conformance/kernels.hpp"

namespace yoke::test {
namespace {

constexpr std::array<std::int64_t, 6> counts{0, 1, 255, 257, 8193, 300'007};

TEST_P(Conformance, ALoopReadsAndWritesAPeersMemory) {
  const Stream stream(a());
  for (const std::int64_t count : counts) {
    const std::size_t bytes = (count + 1) * sizeof(unsigned);
    const Bytes data = random_bytes(bytes, count);
    const Buffer mine(MemoryPool(a()), bytes, stream);
    const Buffer theirs(reachable_pool(), bytes, stream);
    for (const Buffer* buffer : {&mine, &theirs}) upload(buffer->data(), data, stream);
    add_thrice(stream, count, theirs.data<unsigned>(), mine.data<unsigned>());
    add_thrice(stream, count, mine.data<unsigned>(), theirs.data<unsigned>());

    std::vector<unsigned> expected(count + 1);
    std::memcpy(expected.data(), data.data(), bytes);
    for (std::int64_t index = 0; index < count; ++index) expected[index] *= 13;
    ASSERT_EQ(std::memcmp(download(theirs, stream).data(), expected.data(), bytes), 0) << count;
  }
}

TEST_P(Conformance, AReductionIsAccurateAndHasTheSameBitsOnEveryDevice) {
  const Stream stream(b());
  const Stream reference(devices("cpu/64").front());
  std::mt19937 random(1);
  for (const std::int64_t count : counts) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution<float>(0.5F, 100)(random);
    const Buffer buffer(b(), count * sizeof(float));
    copy(buffer.data(), values.data(), buffer.size_bytes(), stream);
    float total = -1;
    float on_one_thread = -2;
    Smallest smallest{};
    sum(stream, count, buffer.data<float>(), &total);
    find_smallest(stream, count, buffer.data<float>(), &smallest);
    sum(reference, count, values.data(), &on_one_thread);
    stream.sync();
    reference.sync();

    const double exact = std::accumulate(values.begin(), values.end(), 0.0);
    EXPECT_NEAR(total, exact, 1e-6 * exact) << count;
    EXPECT_EQ(total, on_one_thread) << count;
    EXPECT_EQ(smallest.index, count == 0 ? -1 : std::ranges::min_element(values) - values.begin());
  }
}

/// Sums random terms and their negatives, whose partial sums overflow, with a few more that decide the total.
template <class T>
void expect_exact_or_refused(const Stream& stream) {
  constexpr std::int64_t most = std::numeric_limits<T>::max();
  constexpr std::int64_t least = std::numeric_limits<T>::min();
  constexpr T untouched = 42;
  std::mt19937_64 random(2);
  const auto sum_with = [&](std::vector<std::int64_t> terms, T& total) {
    for (int pair = 0; pair < 10'000; ++pair) {
      const auto term = static_cast<std::int64_t>(random() >> 1);
      terms.insert(terms.end(), {term, -term});
    }
    std::ranges::shuffle(terms, random);
    const Buffer buffer(stream.device(), terms.size() * sizeof(std::int64_t));
    copy(buffer.data(), terms.data(), buffer.size_bytes(), stream);
    sum(stream, std::ssize(terms), buffer.data<std::int64_t>(), &total);
  };
  for (const std::int64_t exact : {most, least, std::int64_t{0}, std::int64_t{-1}}) {
    T total = untouched;
    sum_with({exact}, total);
    EXPECT_EQ(total, exact);
  }
  // The last wraps round to 0.
  for (const auto& terms : {std::vector<std::int64_t>{most, 1}, {least, -1}, {least, least}}) {
    T total = untouched;
    EXPECT_TRUE(throws<InputError>([&] { sum_with(terms, total); }, "overflows"));
    EXPECT_EQ(total, untouched);
  }
}

TEST_P(Conformance, ASumOfSignedIntegersIsExactOrRefused) {
  const Stream stream(b());
  expect_exact_or_refused<std::int32_t>(stream);
  expect_exact_or_refused<std::int64_t>(stream);
}

TEST_P(Conformance, AFunctorFromAHostCompilerRunsOnHostDevicesOnly) {
  const Stream stream(a());
  int calls = 0;
  const auto run = [&] { parallel_for(stream, 1, [count = &calls](std::int64_t) { ++*count; }); };
  if (!a().info().runs_host_code) {
    EXPECT_TRUE(throws<Unavailable>(run, a().info().kernel_compiler));
    return;
  }
  run();
  stream.sync();
  EXPECT_EQ(calls, 1);

  parallel_for(stream, 100, [](std::int64_t index) {
    if (index == 50) throw InputError("from a kernel");
  });
  EXPECT_TRUE(throws<InputError>([&] { stream.record().sync(); }, "from a kernel"));
  EXPECT_TRUE(throws<InputError>([&] { stream.sync(); }, "from a kernel"));
  run();
  stream.sync();
  EXPECT_EQ(calls, 2);
}

Subject chosen(const std::string& name, const char* choice) {
  return {name, [choice] { return devices(choice); }};
}

Subject simulated(const std::string& name, bool peer_access) {
  return {name, [peer_access] { return Simulation(Machine(3, Link::pcie(peer_access))).devices(); }};
}

INSTANTIATE_TEST_SUITE_P(All, Conformance,
                         testing::Values(chosen("Cpu", "cpu"), chosen("CpuPartitions", "cpu/3"), simulated("Sim", true),
                                         simulated("SimWithoutPeers", false), chosen("Gpu", "gpu"),
                                         chosen("GpuPartitions", "gpu:0/4")),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace yoke::test
