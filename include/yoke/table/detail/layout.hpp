#pragma once

// How one device's part of a table lies in memory, and how it is probed. GPUs and CPUs run this same code.
//
// A bucket is 64 bytes: its keys, then their values. A region is a run of buckets that fits a GPU block's shared
// memory, and a key's probes never leave its region. Keys are stored as their hashes, which can be undone. A region
// marks its free slots with hashes that belong to another region, so no key is reserved.

#include <cstddef>
#include <cstdint>

#include <yoke/table/detail/atomic.hpp>
#include <yoke/table/options.hpp>

namespace yoke::detail::table {

inline constexpr unsigned bucket_bytes = 64;
inline constexpr unsigned region_buckets = 512;
inline constexpr unsigned region_bytes = region_buckets * bucket_bytes;
inline constexpr unsigned least_regions = 2;
inline constexpr unsigned most_regions = (1U << 23) - 1;  ///< so that a bucket's number has 32 bits

template <class Word>
inline constexpr unsigned bucket_slots = bucket_bytes / 2 / sizeof(Word);

/// With an odd factor this is a bijection, which the factor's inverse undoes.
template <class Word>
YOKE_FUNCTION constexpr Word scramble(Word word, Word factor) {
  constexpr unsigned half = 4 * sizeof(Word);
  word = (word ^ (word >> half)) * factor;
  word = (word ^ (word >> half)) * factor;
  return word ^ (word >> half);
}

template <class Word>
YOKE_FUNCTION constexpr Word inverse_of(Word odd) {
  Word inverse = odd;
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;  // Newton's method doubles the right bits
  return inverse;
}

template <class Word>
inline constexpr Word hash_factor = static_cast<Word>(sizeof(Word) == 4 ? 0x45d9f3b : 0xd6e8feb86659fd93);

/// Maps a hash evenly to a number below `count`, by its top bits.
template <class Word>
YOKE_FUNCTION constexpr unsigned scale(Word hash, unsigned count) {
  return static_cast<unsigned>(std::uint64_t{static_cast<unsigned>(hash >> (8 * sizeof(Word) - 32))} * count >> 32);
}

/// Tells whether any key's sum has left its type's range, whatever the order of the additions. A sum is right exactly
/// if its carries cancel. So each carry adds an odd multiple, which its key decides, to one total. That total ends at 0
/// if all sums are right, never if one is wrong, and by a chance of about 2^-63 if several are.
struct Carries {
  YOKE_FUNCTION void add(std::uint64_t hash, int carry) const {
    if (carry != 0) fetch_add(total, carry * (scramble(~hash, hash_factor<std::uint64_t>) | 1));
  }

  std::uint64_t* total = nullptr;  ///< may be null if nothing is summed
};

/// A bucket's keys, which a GPU reads in two loads.
template <class Word>
struct alignas(16) BucketKeys {
  static YOKE_FUNCTION BucketKeys read(const Word* first) {
#ifdef YOKE_GPU_CODE
    return *reinterpret_cast<const BucketKeys*>(first);
#else
    BucketKeys keys;
    for (unsigned slot = 0; slot < bucket_slots<Word>; ++slot) keys.words[slot] = peek(first + slot);
    return keys;
#endif
  }

  /// The first slot that holds either word, or `bucket_slots`. `seen` becomes what it holds.
  YOKE_FUNCTION unsigned first_of(Word one, Word other, Word& seen) const {
    unsigned first = bucket_slots<Word>;
    for (unsigned slot = bucket_slots<Word>; slot-- > 0;) {
      const bool hit = words[slot] == one || words[slot] == other;
      first = hit ? slot : first;
      seen = hit ? words[slot] : seen;
    }
    return first;
  }

  Word words[bucket_slots<Word>];
};

/// Buckets fill from the front, and an erased slot is not used again until its region is rebuilt. So a search ends at
/// the first empty slot, and a stale read can only show a taken slot as empty, which the compare-and-swap corrects.
/// `Stride` and `ToValue` are the words from a key to the same slot of the next bucket, and to its value.
template <class Word, unsigned Stride = 2 * bucket_slots<Word>, unsigned ToValue = bucket_slots<Word>>
struct Region {
  static constexpr unsigned slots = bucket_slots<Word>;

  static YOKE_FUNCTION constexpr Word empty_in(unsigned region) { return region == 0 ? ~Word{0} : 0; }
  [[nodiscard]] YOKE_FUNCTION Word erased() const { return empty ^ 1; }
  [[nodiscard]] YOKE_FUNCTION bool is_key(Word word) const { return (word ^ empty) > 1; }

  /// Double hashing: an odd step visits no bucket twice.
  [[nodiscard]] YOKE_FUNCTION Word* bucket(Word hash, unsigned home, unsigned probe) const {
    return words + (home + probe * (2 * static_cast<unsigned>(hash) + 1)) % region_buckets * Stride;
  }

  /// The key's slot, or null.
  [[nodiscard]] YOKE_FUNCTION Word* find(Word hash, unsigned home) const {
    for (unsigned probe = 0; probe < region_buckets; ++probe) {
      Word* keys = bucket(hash, home, probe);
      Word seen = empty;
      const unsigned slot = BucketKeys<Word>::read(keys).first_of(hash, empty, seen);
      if (slot < slots) return seen == hash ? keys + slot : nullptr;
    }
    return nullptr;
  }

  /// Unless `op` is `keep`, the values of empty slots must be its identity. With fewer `probes` than buckets,
  /// a key may be refused although its region has room, or holds it.
  [[nodiscard]] YOKE_FUNCTION Insertion insert(Word hash, unsigned home, Word value, Op op, Carries carries = {},
                                               unsigned probes = region_buckets) const {
    Word* keys = nullptr;
    unsigned slot = slots;
    Word seen = empty;
    for (unsigned probe = 0;; ++slot) {
      while (slot == slots) {
        if (probe == probes) return Insertion::not_stored;
        keys = bucket(hash, home, probe++);
        slot = BucketKeys<Word>::read(keys).first_of(hash, empty, seen);
      }
      if (seen != hash) seen = compare_and_swap(keys + slot, empty, hash);
      if (seen == hash || seen == empty) break;
    }
    if (op != Op::keep) {
      carries.add(hash, combine_into(keys + slot + ToValue, op, value));
    } else if (seen == empty) {
      poke(keys + slot + ToValue, value);
    }
    return seen == empty ? Insertion::added : Insertion::present;
  }

  Word* words;
  Word empty;
};

/// All the regions of one device.
template <class Word>
struct Slots {
  static constexpr unsigned bucket_words = bucket_bytes / sizeof(Word);
  static constexpr unsigned region_words = region_buckets * bucket_words;
  static constexpr unsigned to_value = bucket_slots<Word>;

  [[nodiscard]] YOKE_FUNCTION Word hash_of(Word key) const { return scramble<Word>(key ^ seed, hash_factor<Word>); }
  [[nodiscard]] YOKE_FUNCTION Word key_of(Word hash) const {
    constexpr Word inverse = inverse_of(hash_factor<Word>);
    return scramble(hash, inverse) ^ seed;
  }

  /// The first bucket to probe, counted through all regions.
  [[nodiscard]] YOKE_FUNCTION unsigned home_of(Word hash) const { return scale(hash, regions * region_buckets); }
  [[nodiscard]] YOKE_FUNCTION Word* bucket(unsigned number) const { return words + std::size_t{number} * bucket_words; }
  [[nodiscard]] YOKE_FUNCTION Region<Word> region_at(unsigned bucket) const {
    const unsigned region = bucket / region_buckets;
    return {words + std::size_t{region} * region_words, Region<Word>::empty_in(region)};
  }

  [[nodiscard]] YOKE_FUNCTION Word* find(Word hash) const {
    const unsigned home = home_of(hash);
    return region_at(home).find(hash, home);
  }
  [[nodiscard]] YOKE_FUNCTION Insertion insert(Word hash, Word value, Op op, Carries carries = {},
                                               unsigned probes = region_buckets) const {
    const unsigned home = home_of(hash);
    return region_at(home).insert(hash, home, value, op, carries, probes);
  }

  Word* words;
  unsigned regions;
  Word seed;
};

}  // namespace yoke::detail::table
