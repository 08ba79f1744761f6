#include <array>

#include "table/gpu_kernels.hpp"
#include "table/kernels.hpp"
#include "table/runs.hpp"

namespace yoke::detail::table {
namespace {

/// Calls `use(i, hash)` for a run of keys. A CPU asks for each key's bucket some keys ahead.
template <class Word, class Use>
YOKE_FUNCTION void for_hashes(const Slots<Word>& table, const Column& keys, std::size_t begin, std::size_t end,
                              const Use& use) {
  for (std::size_t i = begin; i < end; ++i) {
#ifndef YOKE_GPU_CODE
    constexpr std::size_t ahead = 16;
    if (i + ahead < end) __builtin_prefetch(table.bucket(table.home_of(table.hash_of(keys.get<Word>(i + ahead)))));
#endif
    use(i, table.hash_of(keys.get<Word>(i)));
  }
}

/// For CPUs. As on a GPU, the first keys claim a cache, so that threads do not fight over a frequent one.
template <class Word>
void insert_run(const Slots<Word> table, const InsertJob job, std::size_t begin, std::size_t end) {
  constexpr unsigned cache_size = 64;
  const bool caching = job.op != Op::keep && job.outcomes == nullptr;
  std::array<Word, cache_size> hashes{};
  std::array<Word, cache_size> values{};
  std::uint64_t claimed = 0;
  std::uint64_t added = 0;
  const auto store = [&](Word hash, Word value) {
    const Insertion outcome = table.insert(hash, value, job.op, job.carries, job.probes);
    added += outcome == Insertion::added;
    if (outcome == Insertion::not_stored) job.refused.push(table.key_of(hash), value);
    return outcome;
  };
  for_hashes(table, job.items.keys, begin, end, [&](std::size_t i, Word hash) {
    const Word value = job.items.values.get<Word>(i);
    const unsigned entry = hash % cache_size;
    if (caching && (claimed >> entry & 1) == 0) {
      claimed |= std::uint64_t{1} << entry;
      hashes[entry] = hash;
      values[entry] = value;
    } else if (caching && hashes[entry] == hash) {
      job.carries.add(hash, carry_of(job.op, values[entry], value));
      values[entry] = combined(job.op, values[entry], value);
    } else if (!job.retry || job.outcomes[i] == Insertion::not_stored) {
      const Insertion outcome = store(hash, value);
      if (job.outcomes != nullptr) job.outcomes[i] = outcome;
    }
  });
  for (unsigned entry = 0; entry < cache_size; ++entry) {
    if ((claimed >> entry & 1) != 0) store(hashes[entry], values[entry]);
  }
  fetch_add(job.added, added);
}

template <class Word>
void find_run(const Slots<Word> table, const FindJob job, std::size_t begin, std::size_t end) {
  for_hashes(table, job.keys, begin, end, [&](std::size_t i, Word hash) {
    const Word* slot = table.find(hash);
    job.values.set(i, slot != nullptr ? slot[table.to_value] : 0);
    job.found.set(i, slot != nullptr);
  });
}

template <class Run>
void run_on_host(const Stream& stream, std::size_t count, const Run& run, std::vector<MemoryAccess> accesses) {
  constexpr std::size_t length = 16384;
  const auto task = [=](std::size_t index) { run(index * length, std::min(count, (index + 1) * length)); };
  launch(stream, {"table", static_cast<std::int64_t>(ceil_div(count, length)), task, touched(std::move(accesses))});
}

template <class Word>
struct Erase {
  YOKE_FUNCTION void operator()(std::size_t begin, std::size_t end) const {
    std::uint64_t count = 0;
    for_hashes(table, keys, begin, end, [&](std::size_t, Word hash) {
      Word* slot = table.find(hash);
      const Word erased_mark = table.region_at(table.home_of(hash)).erased();
      count += slot != nullptr && compare_and_swap(slot, hash, erased_mark) == hash;
    });
    if (count > 0) fetch_add(erased, count);
  }
  Slots<Word> table;
  Column keys;
  std::uint64_t* erased;
};

template <class Word>
struct Blank {
  YOKE_FUNCTION void operator()(std::size_t begin, std::size_t end) const {
    for (std::size_t slot = begin; slot < end; ++slot) {
      const auto bucket = static_cast<unsigned>(first_bucket + slot / bucket_slots<Word>);
      Word* key = table.bucket(bucket) + slot % bucket_slots<Word>;
      const Word empty = table.region_at(bucket).empty;
      if (wipe) *key = empty;
      if (*key == empty) key[table.to_value] = identity_of<Word>(op);
    }
  }
  Slots<Word> table;
  unsigned first_bucket;
  Op op;
  bool wipe;
};

template <class Word>
struct Extract {
  YOKE_FUNCTION void operator()(std::size_t begin, std::size_t end) const {
    std::uint64_t count = 0;
    for_keys(table, first_bucket + begin, first_bucket + end, [&](const Word*) { ++count; });
    std::uint64_t place = fetch_add(out.count, count);
    for_keys(table, first_bucket + begin, first_bucket + end,
             [&](const Word* slot) { out.put(place++, table.key_of(*slot), slot[table.to_value]); });
  }
  Slots<Word> table;
  unsigned first_bucket;
  Pile out;
};

/// Both tables are in the order of the hashes, so this walks through the two side by side.
template <class Word>
struct Move {
  YOKE_FUNCTION void operator()(std::size_t begin, std::size_t end) const {
    for_keys(from, begin, end, [&](const Word* slot) {
      if (to.insert(*slot, slot[from.to_value], Op::keep) == Insertion::not_stored) fetch_add(lost, 1);
    });
  }
  Slots<Word> from;
  Slots<Word> to;
  std::uint64_t* lost;
};

struct Take {
  YOKE_FUNCTION void operator()(std::int64_t i) const {
    taken[i] = counters[i];
    counters[i] = 0;
  }
  std::uint64_t* counters;
  std::uint64_t* taken;
};

}  // namespace

void insert_items(const Stream& stream, const Storage& table, const InsertJob& job) {
  if (on_gpu(stream)) return insert_on_gpu(stream, table, job);
  const std::size_t count = job.items.count;
  table.visit([&](const auto& slots) {
    run_on_host(stream, count, [=](std::size_t begin, std::size_t end) { insert_run(slots, job, begin, end); },
                {table.access(), job.items.keys.read(count), job.items.values.read(count),
                 Column{job.outcomes, 1}.write(count), job.refused.keys.write(count), job.refused.values.write(count)});
  });
}

void find_items(const Stream& stream, const Storage& table, const FindJob& job) {
  if (on_gpu(stream)) return find_on_gpu(stream, table, job);
  table.visit([&](const auto& slots) {
    run_on_host(stream, job.count, [=](std::size_t begin, std::size_t end) { find_run(slots, job, begin, end); },
                {table.access(), job.keys.read(job.count), job.values.write(job.count), job.found.write(job.count)});
  });
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel adds to it
void erase_items(const Stream& stream, const Storage& table, const Items& items, std::uint64_t* erased) {
  table.visit([&]<class Word>(const Slots<Word>& slots) {
    for_runs(stream, items.count, Erase<Word>{slots, items.keys, erased},
             {table.access(), items.keys.read(items.count)});
  });
}

void take_counters(const Stream& stream, std::uint64_t* counters, std::uint64_t* pinned, std::size_t count) {
  parallel_for(stream, static_cast<std::int64_t>(count), Take{counters, pinned},
               {MemoryAccess::write(counters, count), MemoryAccess::write(pinned, count)});
}

void blank_regions(const Stream& stream, const Storage& table, RegionRange range, Op op, bool wipe) {
  table.visit([&]<class Word>(const Slots<Word>& slots) {
    for_runs(stream, std::size_t{range.count} * region_buckets * bucket_slots<Word>,
             Blank<Word>{slots, range.first * region_buckets, op, wipe}, {table.access()});
  });
}

void extract_regions(const Stream& stream, const Storage& table, RegionRange range, const Pile& out) {
  table.visit([&]<class Word>(const Slots<Word>& slots) {
    const std::size_t buckets = std::size_t{range.count} * region_buckets;
    const std::size_t most = buckets * bucket_slots<Word>;
    for_runs(stream, buckets, Extract<Word>{slots, range.first * region_buckets, out},
             {table.access(), out.keys.write(most), out.values.write(most)});
  });
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel adds to it
void move_slots(const Stream& stream, const Storage& from, const Storage& to, std::uint64_t* lost) {
  from.visit([&]<class Word>(const Slots<Word>& slots) {
    for_runs(stream, std::size_t{from.regions} * region_buckets, Move<Word>{slots, to.as<Word>(), lost},
             {from.access(), to.access()});
  });
}

}  // namespace yoke::detail::table
