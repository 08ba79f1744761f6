#include <numeric>

#include <yoke/runtime/memory.hpp>

#include "table/list_kernels.hpp"
#include "table/runs.hpp"

namespace yoke::detail::table {
namespace {

using Word = std::uint64_t;

YOKE_FUNCTION Word& end_of(const Slots<Word>& table, const Groups& groups, const Word* slot) {
  const std::size_t word = slot - table.words;
  return groups.ends[word / table.bucket_words * bucket_slots<Word> + word % table.bucket_words];
}

struct KeepPresent {
  YOKE_FUNCTION void operator()(std::int64_t i) const {
    const Word key = pairs.keys.get(i);
    if (table.find(table.hash_of(key)) != nullptr) out.push(key, pairs.values.get(i));
  }
  Slots<Word> table;
  Items pairs;
  Pile out;
};

/// Groups need no order, so an atomic addition places each. Its end starts at its start, and moves as it fills.
struct PlaceGroups {
  YOKE_FUNCTION void operator()(std::size_t begin, std::size_t end) const {
    Word total = 0;
    for_keys(table, begin, end, [&](const Word* slot) { total += slot[table.to_value]; });
    Word place = fetch_add(cursor, total);
    for_keys(table, begin, end, [&](const Word* slot) {
      end_of(table, groups, slot) = place;
      place += slot[table.to_value];
    });
  }
  Slots<Word> table;
  Groups groups;
  Word* cursor;
};

struct FillGroups {
  YOKE_FUNCTION void operator()(std::int64_t i) const {
    const Word* slot = table.find(table.hash_of(pairs.keys.get(i)));
    groups.values.set(fetch_add(&end_of(table, groups, slot), 1), pairs.values.get(i));
  }
  Slots<Word> table;
  Items pairs;
  Groups groups;
};

struct Pick {
  YOKE_FUNCTION void operator()(std::int64_t i) const {
    const Word* slot = table.find(table.hash_of(wanted.keys.get(i)));
    out.set(i, groups.values.get(end_of(table, groups, slot) - 1 - wanted.values.get(i)));
  }
  Slots<Word> table;
  Groups groups;
  Items wanted;
  Column out;
};

/// Sums a stretch. The first pass leaves its total in `sums`; the second starts from what is there.
struct SumStretch {
  static constexpr std::size_t length = 256;

  YOKE_FUNCTION void operator()(std::int64_t stretch) const {
    Word sum = second_pass ? sums[stretch] : 0;
    for (std::size_t i = stretch * length; i < count && i < (stretch + 1) * length; ++i) {
      sum += numbers[i];
      if (second_pass) numbers[i] = sum;
    }
    sums[stretch] = sum;
  }
  Word* numbers;
  std::size_t count;
  Word* sums;
  bool second_pass;
};

struct ListMatch {
  YOKE_FUNCTION void operator()(std::int64_t i) const {
    const Word match = first + i;
    std::size_t query = 0;  // becomes the first whose running sum is past the match
    for (std::size_t beyond = queries.count; query < beyond;) {
      const std::size_t middle = (query + beyond) / 2;
      if (queries.values.get(middle) > match) {
        beyond = middle;
      } else {
        query = middle + 1;
      }
    }
    wanted.keys.set(i, queries.keys.get(query));
    wanted.values.set(i, queries.values.get(query) - 1 - match);
  }
  Items queries;
  std::size_t first;
  Items wanted;
};

}  // namespace

void keep_present(const Stream& stream, const Storage& table, const Items& pairs, const Pile& out) {
  const std::size_t count = pairs.count;
  parallel_for(stream, count, KeepPresent{table.as<Word>(), pairs, out},
               {table.access(), pairs.keys.read(count), pairs.values.read(count), out.keys.write(count),
                out.values.write(count)});
}

void group_values(const Stream& stream, const Storage& table, const Items& pairs, const Groups& groups, Word* cursor) {
  for_runs(stream, std::size_t{table.regions} * region_buckets, PlaceGroups{table.as<Word>(), groups, cursor},
           {table.access(), MemoryAccess::write(groups.ends, table.slots())});
  parallel_for(stream, pairs.count, FillGroups{table.as<Word>(), pairs, groups},
               {table.access(), pairs.keys.read(pairs.count), groups.values.write(pairs.count)});
}

void pick_values(const Stream& stream, const Storage& table, const Groups& groups, const Items& wanted,
                 const Column& out) {
  const std::size_t count = wanted.count;
  parallel_for(stream, count, Pick{table.as<Word>(), groups, wanted, out},
               {table.access(), wanted.keys.read(count), wanted.values.read(count), out.write(count)});
}

Word running_sum(const Stream& stream, Word* numbers, std::size_t count) {
  if (count == 0) return 0;
  const std::size_t stretches = ceil_div(count, SumStretch::length);
  const Buffer memory(stream.device(), stretches * sizeof(Word), MemoryKind::pinned);
  auto* sums = memory.data<Word>();
  for (const bool second_pass : {false, true}) {
    if (second_pass) std::exclusive_scan(sums, sums + stretches, sums, Word{0});
    parallel_for(stream, stretches, SumStretch{numbers, count, sums, second_pass},
                 {MemoryAccess::write(numbers, count)});
    stream.sync();
  }
  return sums[stretches - 1];
}

void list_matches(const Stream& stream, const Items& queries, std::size_t first, const Items& wanted) {
  parallel_for(stream, wanted.count, ListMatch{queries, first, wanted},
               {queries.keys.read(queries.count), queries.values.read(queries.count), wanted.keys.write(wanted.count),
                wanted.values.write(wanted.count)});
}

}  // namespace yoke::detail::table
