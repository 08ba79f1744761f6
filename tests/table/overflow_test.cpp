// A sum is an error exactly if its true value does not fit, whatever the order of its terms.

#include <algorithm>
#include <limits>
#include <map>

#include "support.hpp"

namespace yoke::test {
namespace {

__extension__ using Wide = __int128;

/// Rows of large values, whose running sums wrap often, but whose totals all fit until one key gets `excess` more than
/// the most or least that fits. Half of the rows have one key.
template <class Key, class Value>
void sum_near_the_limits(const Team& team, std::size_t rows, const TableOptions& options, int excess, bool told) {
  using Limits = std::numeric_limits<Value>;
  std::mt19937_64 random(rows + excess);
  std::vector<std::pair<Key, Value>> pairs;
  std::map<Key, Wide> totals;
  const auto add = [&](Key key, Value value) {
    pairs.emplace_back(key, value);
    totals[key] += value;
  };
  while (pairs.size() < rows) {
    const Key key = random() % 2 == 0 ? 0 : random() % (rows / 16);
    const Value value = random() % (Limits::is_signed ? Limits::max() : Limits::max() / rows);
    add(key, value);
    if (Limits::is_signed) add(key, -value);
  }
  const Key culprit = told ? 1 : 0;
  add(culprit, static_cast<Value>((excess < 0 ? Limits::min() : Limits::max()) - totals[culprit]));
  add(culprit, excess);
  std::ranges::shuffle(pairs, random);

  std::vector<Key> keys;
  std::vector<Value> values;
  for (const auto& [key, value] : pairs) {
    keys.push_back(key);
    values.push_back(value);
  }
  std::vector<Insertion> outcomes(keys.size());
  Map<Key, Value> map(team, options);
  const auto sum = [&] {
    map.insert_or_combine(share(team, keys), share(team, values), Combine::sum,
                          told ? share(team, outcomes) : Arrays<Insertion>());
  };
  if (excess == 0) {
    sum();
  } else {
    EXPECT_TRUE(throws<InputError>(sum, "sum does not fit"));
  }
  map.find(keys, values);
  for (std::size_t i = 0; i < keys.size(); ++i) ASSERT_EQ(values[i], static_cast<Value>(totals[keys[i]]));
}

void sum_each_type(const Team& team, std::size_t rows, const TableOptions& options = {}) {
  for (const bool told : {false, true}) {
    for (const int excess : {-1, 0, 1}) {
      SCOPED_TRACE(testing::Message() << "excess " << excess << ", outcomes " << told);
      sum_near_the_limits<std::int32_t, std::int32_t>(team, rows, options, excess, told);
      sum_near_the_limits<std::int64_t, std::int32_t>(team, rows, options, excess, told);
      sum_near_the_limits<std::int64_t, std::int64_t>(team, rows, options, excess, told);
      if (excess < 0) continue;
      sum_near_the_limits<std::int32_t, std::uint32_t>(team, rows, options, excess, told);
      sum_near_the_limits<std::int64_t, std::uint64_t>(team, rows, options, excess, told);
    }
  }
}

TEST(Overflow, OfThreeTimesABillion) {
  Map<int, std::int32_t> map(make_team(devices("cpu")));
  const auto add_a_billion = [&] { map.insert_or_combine(std::vector{7}, std::vector{1'000'000'000}, Combine::sum); };
  add_a_billion();
  add_a_billion();
  EXPECT_TRUE(throws<InputError>(add_a_billion, "does not fit the table's int32 values; use 64-bit ones"));
  EXPECT_EQ(map.increment(std::vector{8}).new_keys, 1);
}

TEST(Overflow, OfTwoKeysInOppositeDirections) {
  Map<int, std::int32_t> map(make_team(devices("cpu")));
  map.insert(std::vector{1, 2}, std::vector{INT32_MAX, INT32_MIN});
  EXPECT_THROW(map.insert_or_combine(std::vector{1, 2}, std::vector{1, -1}, Combine::sum), InputError);
}

TEST(Overflow, OfACount) {
  Map<std::uint64_t, std::uint32_t> map(make_team(devices("cpu")));
  const std::vector<std::uint64_t> key{7};
  map.insert(key, std::vector{UINT32_MAX - 1});
  map.increment(key);
  EXPECT_THROW(map.increment(key), InputError);
}

TEST(Overflow, OnRanks) { sum_each_type(all_devices("cpu/2"), 4000, {.batch_items = 1500}); }

TEST(Overflow, OnAGpuKeyByKey) {
  if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  sum_each_type(make_team(devices("gpu:0")), 200'000);
}

TEST(Overflow, InTheGpusPartitionedBuild) {
  if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  sum_each_type(make_team(devices("gpu:0")), 300'000, {.capacity = 1'700'000});
}

}  // namespace
}  // namespace yoke::test
