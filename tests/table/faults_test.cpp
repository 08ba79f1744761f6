// What has gone wrong in other hash tables, and what users get wrong.

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <tuple>

#include <sys/mman.h>
#include <unistd.h>

#include <yoke/io/hdf5.hpp>

#include "support.hpp"
#include "user_kernel.hpp"

namespace yoke::test {
namespace {

using Word = std::uint32_t;
using Words = std::vector<Word>;
using Flags = std::vector<std::uint8_t>;

constexpr Word seed = 77;

/// The key that a table with `seed` stores as this hash.
Word key_hashed_to(Word hash) { return detail::table::Slots<Word>{.seed = seed}.key_of(hash); }

Words numbers(Word first, Word count) {
  Words all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

Words values_of(Map<Word, Word>& map, const Words& keys) {
  Words values(keys.size(), 99);
  map.find(keys, values);
  return values;
}

/// Inserts keys as their own values, until some are refused, and checks that the report tells exactly which.
void overfill(Map<Word, Word>& map, const Words& keys, bool with_outcomes) {
  std::vector<Insertion> outcomes(keys.size());
  const std::size_t before = map.size();
  const Inserted<Word> done = with_outcomes ? map.insert(keys, keys, outcomes) : map.insert(keys, keys);
  EXPECT_GT(done.not_stored.size(), 0);
  EXPECT_EQ(done.new_keys + done.not_stored.size(), keys.size());
  EXPECT_EQ(map.size(), before + done.new_keys);
  const Words values = values_of(map, keys);
  for (std::size_t i = 0, refused = 0; i < keys.size(); ++i) {
    const bool lost = refused < done.not_stored.size() && done.not_stored[refused] == keys[i];
    refused += lost;
    ASSERT_EQ(values[i], lost ? 0 : keys[i]);
    ASSERT_TRUE(!with_outcomes || outcomes[i] == (lost ? Insertion::not_stored : Insertion::added));
  }
}

class Tables : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (on_gpu() && !has_gpu()) GTEST_SKIP() << "there is no GPU";
  }
  static bool on_gpu() { return GetParam() != std::string("cpu"); }
  static Team team(const std::string& split = "") { return make_team(devices(GetParam() + split)); }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Tables, testing::Values("cpu"));
INSTANTIATE_TEST_SUITE_P(Gpu, Tables, testing::Values("gpu:0"));

TEST_P(Tables, StoreKeysThatLookLikeFreeSlots) {
  Map<Word, Word> map(team(), {.seed = seed});
  Words keys{0, 1, ~0U, ~1U};
  for (const Word marker : Words(keys)) keys.push_back(key_hashed_to(marker));
  Flags found(keys.size(), 1);
  map.contains(keys, found);
  EXPECT_EQ(found, Flags(8, 0));
  EXPECT_EQ(map.insert(keys, numbers(1, 8)).new_keys, 8);
  map.reserve(50'000);
  EXPECT_EQ(values_of(map, keys), numbers(1, 8));
  EXPECT_EQ(map.erase(keys), 8);
  EXPECT_EQ(values_of(map, keys), Words(8, 0));
}

TEST_P(Tables, WithoutGrowthFillUpAndSayWhatIsLeftOver) {
  for (const bool with_outcomes : {false, true}) {
    Map<Word, Word> map(team(), {.grow = false});
    overfill(map, numbers(1, 10'000), with_outcomes);
    EXPECT_EQ(map.load_factor(), 1);
    EXPECT_EQ(values_of(map, numbers(20'000, 100)), Words(100, 0));

    const std::size_t gone = map.erase(numbers(1, 300));
    overfill(map, numbers(30'000, 1000), with_outcomes);
    EXPECT_GT(gone, 0);
    EXPECT_EQ(map.load_factor(), 1);
  }
}

TEST_P(Tables, KeepOneCopyOfAKeyWhoseColliderWasErased) {
  Map<Word, Word> map(team(), {.seed = seed});
  Words colliders;  // more than a bucket holds
  for (const Word hash : numbers(1000, 20)) {
    colliders.push_back(key_hashed_to(hash));
    map.insert({&colliders.back(), 1}, {&hash, 1});
  }
  EXPECT_EQ(map.erase({colliders.data(), 1}), 1);
  EXPECT_EQ(map.insert({&colliders[1], 19}, Words(19, 5)).new_keys, 0);
  EXPECT_EQ(values_of(map, {colliders[1], colliders[19]}), (Words{1001, 1019}));
  EXPECT_EQ(map.erase(colliders), 19);
  EXPECT_EQ(values_of(map, colliders), Words(20, 0));
}

TEST_P(Tables, DoNotGrowUnderChurn) {
  Set<Word> set(team(), {.capacity = 5000});
  const std::size_t capacity = set.capacity();
  for (Word round = 0; round < 20; ++round) {
    ASSERT_EQ(set.insert(numbers(round * 3000, 3000)).new_keys, 3000);
    ASSERT_EQ(set.erase(numbers(round * 3000 + 10, 2990)), 2990);
  }
  EXPECT_EQ(set.size(), 200);
  EXPECT_EQ(set.capacity(), capacity);
}

TEST_P(Tables, GrowWhenNewKeysFollowManyRepeats) {
  Map<Word, Word> map(team());
  Words keys = numbers(0, 300'000);
  std::fill_n(keys.begin(), 200'000, 7);
  EXPECT_EQ(map.increment(keys).new_keys, 100'001);
  EXPECT_EQ(values_of(map, numbers(200'000, 100'000)), Words(100'000, 1));
  EXPECT_EQ(values_of(map, {7}), Words{200'000});
}

TEST_P(Tables, RefuseKeysChosenToShareARegionWithoutTakingAllMemory) {
  Map<Word, Word> map(team(), {.seed = seed, .list_not_stored = true});
  Words keys = numbers(2, 5000);
  std::ranges::transform(keys, keys.begin(), key_hashed_to);
  std::ranges::sort(keys);
  overfill(map, keys, false);
  EXPECT_LT(map.capacity(), 1'000'000);
}

TEST_P(Tables, TakeAMillionCopiesOfOneKey) {
  const Words keys(1'000'000, 5);
  Map<Word, Word> map(team("/4"));
  EXPECT_EQ(map.increment(keys).new_keys, 1);
  EXPECT_EQ(values_of(map, {5}), Words{1'000'000});
  EXPECT_LT(map.capacity(), 30'000);

  Multimap<Word, Word> multimap(team("/4"));
  multimap.insert(keys, numbers(0, 1'000'000));
  Words values(1'000'000);
  multimap.retrieve_all(Words{4, 5, 6}, values);
  Flags seen(values.size());
  for (const Word value : values) seen.at(value) = 1;
  EXPECT_TRUE(seen == Flags(values.size(), 1));
}

TEST_P(Tables, TakeKeysThatAllBelongToOneDevice) {
  Set<Word> set(team("/4"));
  set.insert(numbers(0, 100'000));
  Words keys(100'000);
  set.export_to(keys);
  keys.resize(set.local_size(0));
  Map<Word, Word> map(team("/4"));
  map.insert(keys, keys);
  EXPECT_EQ(map.local_size(0), keys.size());
  EXPECT_EQ(values_of(map, keys), keys);
}

TEST_P(Tables, AnswerNoQueries) {
  Multimap<Word, Word> multimap(team("/2"));
  EXPECT_EQ(multimap.insert({}, {}).new_keys, 0);
  EXPECT_EQ(multimap.erase({}), 0);
  multimap.contains({}, {});
  multimap.retrieve_all({}, {});
  multimap.retrieve_all(Words{1}, {});
  EXPECT_EQ(multimap.size(), 0);
}

/// 2^30 on a GPU, and two batches on a CPU. Untouched pages read as the key 0, and take no memory.
TEST_P(Tables, AnswerVeryManyQueries) {
  const std::size_t count = std::size_t{1} << (on_gpu() ? 30 : 23);
  void* memory =
      mmap(nullptr, count * sizeof(Word), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const std::span keys(static_cast<Word*>(memory), count);
  const Words present{1, 2, 3};
  keys[5] = 1;
  keys[count / 2 + 1] = 2;
  keys.back() = 3;
  Set<Word> set(team());
  set.insert(present);
  Flags found(count, 7);
  set.contains(keys, found);
  EXPECT_EQ(found[5] * found[count / 2 + 1] * found.back(), 1);
  found[5] = found[count / 2 + 1] = found.back() = 0;
  EXPECT_TRUE(found[0] == 0 && std::memcmp(found.data(), &found[1], count - 1) == 0);
  munmap(memory, keys.size_bytes());
}

TEST_P(Tables, LendThemselvesToKernels) {
  const Team one = team();
  Map<int, float> map(one, {.capacity = 5000});
  EXPECT_EQ(insert_and_find_in_kernels(Stream(one.local_devices()[0]), map.handle(), 4000), 4000);
  EXPECT_EQ(map.insert(std::vector{-3, 3}, std::vector{9.F, 9.F}).new_keys, 1);
  EXPECT_EQ(map.size(), 4001);
  std::vector<float> values(2);
  map.find(std::vector{-3, 3}, values);
  EXPECT_EQ(values, (std::vector{-1.5F, 9.F}));
  EXPECT_TRUE(throws<InputError>([] { return Set<int>(team("/2")).handle(); }, "spans 2"));
}

TEST_P(Tables, ThrowOnceAfterAKernelFoundNoRoom) {
  const Team one = team();
  const Stream stream(one.local_devices()[0]);
  Map<int, float> map(one);
  const int stored = insert_and_find_in_kernels(stream, map.handle(), 20'000);
  EXPECT_LT(stored, 20'000);
  EXPECT_TRUE(throws<OutOfMemory>([&] { map.contains({}, {}); }, "more keys of a table"));
  EXPECT_EQ(map.size(), stored);
  map.reserve(20'000);
  EXPECT_EQ(insert_and_find_in_kernels(stream, map.handle(), 20'000), 20'000);
  EXPECT_EQ(map.size(), 20'000);

  Map<int, float> fixed(one, {.grow = false});
  const int fitted = insert_and_find_in_kernels(stream, fixed.handle(), 20'000);
  EXPECT_EQ(fixed.size(), fitted);
}

/// Large enough for a GPU's partitioned build. A frequent key spills from its bins, and a full table from its regions.
TEST_P(Tables, TellTheOutcomesOfALargeBatch) {
  Map<Word, Word> map(team(), {.capacity = on_gpu() ? 1'700'000U : 17'000U, .grow = false});
  const Word count = map.capacity() / 2;
  Words keys = numbers(0, count);
  for (Word& key : keys) key = key % 8 == 0 ? 0 : key % (count - count / 8);
  std::vector<Insertion> outcomes(count);
  const std::size_t new_keys = map.insert(keys, numbers(0, count), outcomes).new_keys;
  EXPECT_EQ(std::ranges::count(outcomes, Insertion::added), new_keys);
  const Words winners = values_of(map, keys);
  for (Word i = 0; i < count; ++i) {
    ASSERT_EQ(keys.at(winners[i]), keys[i]);
    ASSERT_EQ(outcomes[i], winners[i] == i ? Insertion::added : Insertion::present);
  }
  overfill(map, numbers(count, 2 * count), true);
}

TEST(Limits, KeepWhatFitsWhenMemoryRunsOut) {
  Map<Word, Word> map(simulated(1, 600'000), {.list_not_stored = true});
  overfill(map, numbers(1, 50'000), false);
  const std::size_t size = map.size();
  EXPECT_GT(size, 20'000);
  EXPECT_TRUE(throws<OutOfMemory>([&] { map.reserve(1'000'000); }, "sim:0"));
  EXPECT_TRUE(throws<InputError>([&] { map.reserve(-1); }, "at most"));
  EXPECT_EQ(map.size(), size);
}

TEST(Limits, ThrowWhenMemoryRunsOutUnlessAskedForTheList) {
  const Words keys = numbers(1, 100'000);
  Set<Word> set(simulated(1, 600'000));
  EXPECT_TRUE(throws<OutOfMemory>([&] { set.insert(keys); }, "not enough memory on sim:0 for"));
  EXPECT_GT(set.size(), 20'000);
}

// NOLINTBEGIN(bugprone-use-after-move): that is what is tested
TEST(Limits, RefuseATableThatWasMovedFrom) {
  Map<Word, Word> map(make_team(devices("cpu")));
  Map<Word, Word> other = std::move(map);
  Words one{1};
  const std::vector<std::function<void()>> calls{
      [&] { map.insert(one, one); },
      [&] { map.find(one, one); },
      [&] { map.erase(one); },
      [&] { map.reserve(1); },
      [&] { map.clear(); },
      [&] { map.export_to(one); },
      [&] { map.visit({}); },
      [&] { map.visit_local({}); },
      [&] { map.save("moved.h5"); },
      [&] { std::ignore = map.size(); },
      [&] { std::ignore = map.local_size(0); },
      [&] { std::ignore = map.load_factor(); },
      [&] { std::ignore = map.scratch_bytes(); },
      [&] { std::ignore = map.handle(); },
  };
  for (const auto& call : calls) EXPECT_TRUE(throws<InputError>(call, "this table was moved from"));
  map = std::move(other);
  EXPECT_EQ(map.increment(one).new_keys, 1);
}
// NOLINTEND(bugprone-use-after-move)

TEST(Limits, StreamInputThatIsLargerThanTheDevices) {
  Map<Word, Word> map(simulated(2, 1 << 20));
  Words keys = numbers(0, 1 << 20);
  for (Word& key : keys) key %= 1024;
  map.increment(keys);
  EXPECT_EQ(values_of(map, numbers(0, 1024)), Words(1024, 1024));
}

TEST(Limits, RefuseArraysThatDoNotMatch) {
  Multimap<Word, Word> table(make_team(devices("cpu/2")));
  Words three(3);
  Flags two(2);
  const std::vector<std::span<Word>> parts(3, three);
  EXPECT_TRUE(throws<InputError>([&] { table.insert(Words(2), three); }, "needs 2 values, but their array has 3"));
  EXPECT_TRUE(throws<InputError>([&] { table.contains(three, two); }, "needs 3 flags"));
  EXPECT_TRUE(throws<InputError>([&] { table.erase(parts); }, "2 local devices was given 3 arrays"));
  EXPECT_TRUE(throws<InputError>([&] { table.erase({nullptr, 4}); }, "null"));
  table.insert(three, three);
  EXPECT_TRUE(throws<InputError>([&] { table.retrieve_all(three, three); }, "needs 9 matching values"));
  EXPECT_TRUE(throws<InputError>([&] { table.export_to({three.data(), 2}); }, "needs 3 exported keys"));
}

TEST(Limits, LoadOnlyFilesOfTheirKind) {
  const Team team = make_team(devices("cpu"));
  const std::string path = testing::TempDir() + std::to_string(getpid()) + ".h5";
  Set<Word> set(team);
  set.save(path);
  EXPECT_EQ(Set<Word>(team, path).size(), 0);
  set.insert(numbers(0, 9000));
  set.save(path);
  EXPECT_EQ(Set<Word>(team, path, {.grow = false}).size(), 9000);
  EXPECT_TRUE(throws<InputError>([&] { return Map<Word, Word>(team, path); }, "is not a saved yoke map"));
  EXPECT_TRUE(throws<InputError>([&] { return Set<int>(team, path); }, "uint32"));
  std::filesystem::resize_file(path, 20'000);
  EXPECT_TRUE(throws<InputError>([&] { return Set<Word>(team, path); }, path));

  Hdf5Writer newer(path);
  newer.add_attribute("format", "yoke set");
  newer.add_attribute("version", std::int64_t{2});
  newer.commit();
  EXPECT_TRUE(throws<InputError>([&] { return Set<Word>(team, path); }, "version 2"));

  Hdf5Writer repeats(path);
  repeats.add_attribute("format", "yoke set");
  for (const char* name : {"entries", "distinct_keys"}) repeats.add_attribute(name, std::int64_t{2});
  repeats.add_attribute("version", std::int64_t{1});
  repeats.add_dataset("keys", {1, {1, 1, 2}, element_type_of<Word>()}).write({{}, {1, 1, 2}}, Words{5, 5}.data());
  repeats.commit();
  EXPECT_TRUE(throws<InputError>([&] { return Set<Word>(team, path); }, "holds a key twice"));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace yoke::test
