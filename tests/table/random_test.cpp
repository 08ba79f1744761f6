// Seeded sequences of operations against the standard containers. Under mpirun every rank draws the same sequence and
// gives its share of each batch.

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <unordered_map>

#include <unistd.h>

#include "support.hpp"

namespace yoke::test {
namespace {

template <class Key, class Value>
class Sequence {
 public:
  Sequence(Team team, std::size_t most, std::uint64_t seed) : team_(std::move(team)), most_(most), random_(seed) {}

  void on_map(int steps, const TableOptions& options) {
    Map<Key, Value> map(team_, options);
    for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(step);
      draw();
      step % 4 == 3 ? erase(map) : insert(map, random_() % 4);
      EXPECT_EQ(map.size(), oracle_.size());
      EXPECT_LE(map.load_factor(), 0.8);
      draw();
      find(map);
    }
    check_contents(map);
  }

  void on_multimap(int steps, const TableOptions& options) {
    Multimap<Key, Value> multimap(team_, options);
    for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(step);
      draw();
      if (step % 3 == 2) {
        erase(multimap);
      } else {
        const std::size_t before = oracle_.size();
        for (std::size_t i = 0; i < keys_.size(); ++i) oracle_[keys_[i]].push_back(values_[i]);
        EXPECT_EQ(multimap.insert(share(team_, keys_), share(team_, values_)).new_keys, oracle_.size() - before);
      }
      draw(false);
      retrieve(multimap);
    }
    check_contents(multimap);
  }

 private:
  /// Keys that repeat, lie on both sides of zero, and at times are mostly one key.
  void draw(bool may_skew = true) {
    const std::size_t count = random_() % 8 == 0 ? random_() % 3 : random_() % most_;
    const bool skewed = may_skew && random_() % 3 == 0;
    keys_.resize(count);
    values_.resize(count);
    for (Key& key : keys_) key = skewed && random_() % 2 == 0 ? -1 : (random_() % (2 * most_) - 2) * 0x100000001;
    for (Value& value : values_) value = random_();
  }

  /// `how` is a Combine, or else a plain insertion.
  void insert(Map<Key, Value>& map, unsigned how) {
    const bool told = how == 3 || random_() % 3 == 0;
    std::vector<Insertion> outcomes(keys_.size(), Insertion::not_stored);
    const OnDevices keys(team_, share(team_, keys_));
    const auto call = [&](const Arrays<const Key>& from) {
      const Arrays<Insertion> out = told ? share(team_, outcomes) : Arrays<Insertion>();
      if (how == 3) return map.insert(from, share(team_, values_), out);
      return map.insert_or_combine(from, share(team_, values_), static_cast<Combine>(how), out);
    };
    const Inserted<Key> done = random_() % 2 == 0 ? call(keys.parts) : call(keys.host);
    complete(team_, outcomes);

    const std::size_t before = oracle_.size();
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (told && outcomes[i] == Insertion::added) {
        ASSERT_TRUE(oracle_.try_emplace(keys_[i], 1, values_[i]).second);
      }
    }
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (told && outcomes[i] == Insertion::added) continue;
      const auto [entry, is_new] = oracle_.try_emplace(keys_[i], 1, values_[i]);
      ASSERT_TRUE(!told || (!is_new && outcomes[i] == Insertion::present));
      Value& value = entry->second[0];
      if (is_new || how == 3) continue;
      const auto sum = static_cast<Value>(static_cast<std::uint64_t>(value) + values_[i]);
      value = how == 0 ? sum : how == 1 ? std::min(value, values_[i]) : std::max(value, values_[i]);
    }
    EXPECT_EQ(done.new_keys, oracle_.size() - before);
    EXPECT_TRUE(done.not_stored.empty());
  }

  void erase(auto& table) {
    std::size_t gone = 0;
    for (const Key key : keys_) {
      if (const auto node = oracle_.extract(key)) gone += node.mapped().size();
    }
    EXPECT_EQ(table.erase(share(team_, keys_)), gone);
  }

  void find(Map<Key, Value>& map) {
    std::vector<std::uint8_t> found(keys_.size(), 7);
    std::vector<std::uint8_t> contained(keys_.size(), 7);
    const OnDevices keys(team_, share(team_, keys_));
    const OnDevices values(team_, share(team_, values_));
    map.find(keys.parts, values.parts, share(team_, found));
    map.contains(keys.host, share(team_, contained));
    values.download();
    EXPECT_TRUE(found == contained);
    for (std::size_t i = keys.host.data() - keys_.data(), end = i + keys.host.size(); i < end; ++i) {
      const auto entry = oracle_.find(keys_[i]);
      ASSERT_EQ(found[i], entry != oracle_.end());
      ASSERT_EQ(values_[i], found[i] ? entry->second[0] : 0);
    }
  }

  void retrieve(Multimap<Key, Value>& multimap) {
    const std::span<Key> keys = share(team_, keys_);
    std::vector<std::uint64_t> counts(keys.size());
    multimap.count(keys, counts);
    std::vector<Value> values(std::reduce(counts.begin(), counts.end()));
    multimap.retrieve_all(keys, values);
    for (std::size_t i = 0, first = 0; i < keys.size(); first += counts[i++]) {
      const auto entry = oracle_.find(keys[i]);
      ASSERT_EQ(counts[i], entry == oracle_.end() ? 0 : entry->second.size());
      if (counts[i] == 0) continue;
      const std::span<Value> got(&values[first], counts[i]);
      std::sort(got.data(), got.data() + got.size());
      std::sort(entry->second.data(), entry->second.data() + got.size());
      ASSERT_TRUE(std::equal(got.begin(), got.end(), entry->second.begin()));
    }
  }

  /// The table, and what comes back from its file, hold what the oracle does. Order-free digests stand for the pairs.
  template <class Table>
  void check_contents(Table& table) {
    const auto mix = [](std::uint64_t key, std::uint64_t value) {
      return (key * 0x9e3779b97f4a7c15 ^ value) * (value | 1);
    };
    std::uint64_t expected = 0;
    for (const auto& [key, values] : oracle_) {
      for (const Value value : values) expected += mix(key, value);
    }
    const auto digest = [&](Table& of) {
      std::size_t size = 0;
      for (std::size_t local = 0; local < team_.local_devices().size(); ++local) size += of.local_size(local);
      keys_.resize(size);
      values_.resize(size);
      of.export_to(keys_, values_);
      const std::uint64_t mine =
          std::transform_reduce(keys_.begin(), keys_.end(), values_.begin(), 0UL, std::plus(), mix);
      const auto all = team_.processes().template all_gather_values<std::uint64_t>({&mine, 1});
      return std::reduce(all.begin(), all.end());
    };
    EXPECT_EQ(digest(table), expected);

    const std::string path =
        team_.processes().all_gather_text(testing::TempDir() + std::to_string(getpid()) + ".h5")[0];
    table.save(path);
    Table loaded(team_.processes().size() > 1 ? team_ : make_team(devices("cpu/2")), path);
    EXPECT_EQ(loaded.size(), table.size());
    if (team_.processes().size() == 1) team_ = make_team(devices("cpu/2"));
    EXPECT_EQ(digest(loaded), expected);
    if (team_.processes().rank() == 0) std::filesystem::remove(path);
    table.clear();
    EXPECT_EQ(table.size(), 0);
  }

  Team team_;
  std::size_t most_;
  std::mt19937_64 random_;
  std::vector<Key> keys_;
  std::vector<Value> values_;
  std::unordered_map<Key, std::vector<Value>> oracle_;
};

void run_sequences(const Team& team, std::size_t most, std::size_t batch_items) {
  const TableOptions options{.batch_items = batch_items, .seed = most, .wrap_sums = true};
  const std::uint64_t seed = 10 * team.size();
  Sequence<std::int32_t, std::int32_t>(team, most, seed).on_map(12, options);
  Sequence<std::int32_t, std::int32_t>(team, most, seed + 1).on_multimap(5, options);
  Sequence<std::uint64_t, std::uint32_t>(team, most, seed + 2).on_map(12, options);
  Sequence<std::uint64_t, std::uint32_t>(team, most, seed + 3).on_multimap(5, options);
  Sequence<std::uint32_t, std::int64_t>(team, most, seed + 4).on_map(12, options);
}

TEST(RandomOperations, OnOneCpu) { run_sequences(make_team(devices("cpu")), 20'000, 0); }
TEST(RandomOperations, OnCpuPartitions) { run_sequences(make_team(devices("cpu/3")), 9000, 1500); }
TEST(RandomOperations, OnOneSimulatedDevice) { run_sequences(simulated(1), 5000, 1000); }
TEST(RandomOperations, OnFourSimulatedDevices) { run_sequences(simulated(4), 5000, 400); }

TEST(RandomOperations, OnRanks) {
  const char* choice = std::getenv("YOKE_TEST_DEVICES");
  run_sequences(all_devices(choice != nullptr ? choice : "cpu/2"), 6000, 1000);
}

TEST(RandomOperations, OnGpuRanks) {
  if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  run_sequences(all_devices("gpu:0"), 30'000, 10'000);
}

TEST(RandomOperations, OnGpuPartitions) {
  if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  run_sequences(make_team(devices("gpu:0/3")), 30'000, 4000);
}

TEST(RandomOperations, ThroughTheGpusPartitionedBuild) {
  if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  const Team team = make_team(devices("gpu:0"));
  Sequence<std::int32_t, std::int32_t>(team, 600'000, 1).on_map(6, {.capacity = 1'700'000, .wrap_sums = true});
  Sequence<std::uint32_t, std::int64_t>(team, 300'000, 2).on_map(6, {.capacity = 850'000, .wrap_sums = true});
}

/// A table of 64 MiB, which is just large enough, and a batch that ends within a tile.
template <class Key, class Value>
void find_in_a_large_batch(const Team& team) {
  constexpr std::size_t capacity = (std::size_t{64} << 20) * 2 / 5 / std::max(sizeof(Key), sizeof(Value));
  const auto key_of = [](std::size_t number) { return static_cast<Key>(number * 0x9e3779b97f4a7c15); };
  const auto value_of = [](std::size_t number) { return static_cast<Value>(number * 0x100000003 + 1); };
  std::vector<Key> keys(capacity);
  std::vector<Value> values(capacity);
  for (std::size_t number = 0; number < capacity; ++number) {
    keys[number] = key_of(number);
    values[number] = value_of(number);
  }
  Map<Key, Value> map(team, {.capacity = capacity});
  map.insert(keys, values);
  constexpr std::size_t erased = 100'000;
  map.erase({keys.data(), erased});

  for (const bool skewed : {false, true}) {
    std::mt19937_64 random(1);
    std::vector<std::size_t> numbers(3'300'001);
    for (std::size_t& number : numbers) number = skewed && random() % 4 != 0 ? erased : random() % (capacity * 5 / 4);
    keys.resize(numbers.size());
    std::ranges::transform(numbers, keys.begin(), key_of);
    values.assign(keys.size(), 7);
    std::vector<std::uint8_t> found(keys.size(), 7);
    if (skewed) {
      map.find(keys, values);
      map.contains(keys, found);
    } else {
      map.find(keys, values, found);
    }
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const bool present = numbers[i] >= erased && numbers[i] < capacity;
      ASSERT_EQ(found[i], present);
      ASSERT_EQ(values[i], present ? value_of(numbers[i]) : 0);
    }
  }
}

TEST(RandomOperations, ThroughTheGpusPartitionedSearch) {
  if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  const Team team = make_team(devices("gpu:0"));
  find_in_a_large_batch<std::uint32_t, std::uint32_t>(team);
  find_in_a_large_batch<std::uint64_t, std::int32_t>(team);
  find_in_a_large_batch<std::int32_t, std::uint64_t>(team);
}

}  // namespace
}  // namespace yoke::test
