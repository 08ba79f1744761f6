#pragma once

// The work that a table gives to one device. Kernels exist for two widths of word; the widths of the user's keys and
// values, and the operation, are their arguments.

#include <cstddef>
#include <cstdint>
#include <vector>

#include <yoke/runtime/detail/launch.hpp>
#include <yoke/table/detail/layout.hpp>

namespace yoke::detail::table {

/// An array of 4- or 8-byte items, or of bytes that are only written. Without `data`, item i reads as `base + step *
/// i`, and writes are dropped.
struct Column {
  static Column ones(bool high = false) { return {.high = high, .base = 1}; }
  static Column positions() { return {.step = 1}; }

  template <class Word = std::uint64_t>
  [[nodiscard]] YOKE_FUNCTION Word get(std::size_t i) const {
    const unsigned shift = sizeof(Word) == 8 && high ? 32 : 0;
    if (data == nullptr) return static_cast<Word>(base + step * i) << shift;
    if (sizeof(Word) == 8 && bytes == 8) return static_cast<Word>(static_cast<const std::uint64_t*>(data)[i]);
    return Word{static_cast<const std::uint32_t*>(data)[i]} << shift;
  }
  YOKE_FUNCTION void set(std::size_t i, std::uint64_t item) const {
    if (data == nullptr) return;
    if (bytes == 8) static_cast<std::uint64_t*>(data)[i] = item;
    if (bytes == 4) static_cast<std::uint32_t*>(data)[i] = static_cast<std::uint32_t>(high ? item >> 32 : item);
    if (bytes == 1) static_cast<std::uint8_t*>(data)[i] = static_cast<std::uint8_t>(item);
  }

  [[nodiscard]] std::byte* at(std::size_t i) const { return static_cast<std::byte*>(data) + i * bytes; }
  [[nodiscard]] Column from(std::size_t i) const { return data == nullptr ? *this : over(at(i)); }
  /// The same kind of item in other memory.
  [[nodiscard]] Column over(void* memory) const { return {memory, bytes, high}; }
  [[nodiscard]] MemoryAccess read(std::size_t count) const {
    return MemoryAccess::read(at(0), data == nullptr ? 0 : count * bytes);
  }
  [[nodiscard]] MemoryAccess write(std::size_t count) const {
    return MemoryAccess::write(at(0), data == nullptr ? 0 : count * bytes);
  }

  void* data = nullptr;
  std::uint8_t bytes = 0;
  bool high = false;  ///< a 4-byte item is the top of a 64-bit word, where it carries and compares as it does alone
  std::uint8_t base = 0;
  std::uint8_t step = 0;
};

struct Items {
  [[nodiscard]] Items part(std::size_t first, std::size_t length) const {
    return {keys.from(first), values.from(first), length};
  }

  Column keys;
  Column values;
  std::size_t count = 0;
};

/// Between any two memories. Skips a column that either side lacks.
inline void copy_column(const Stream& stream, const Column& to, const Column& from, std::size_t count) {
  if (to.data != nullptr && from.data != nullptr) copy(to.data, from.data, count * from.bytes, stream);
}

inline void copy_items(const Stream& stream, const Items& to, const Items& from) {
  copy_column(stream, to.keys, from.keys, from.count);
  copy_column(stream, to.values, from.values, from.count);
}

/// Pairs that a kernel appends to.
struct Pile {
  YOKE_FUNCTION void put(std::size_t place, std::uint64_t key, std::uint64_t value) const {
    keys.set(place, key);
    values.set(place, value);
  }
  YOKE_FUNCTION void push(std::uint64_t key, std::uint64_t value) const { put(fetch_add(count, 1), key, value); }

  Column keys;
  Column values;
  std::uint64_t* count = nullptr;
};

/// Slots of either width.
struct Storage {
  template <class Word>
  [[nodiscard]] Slots<Word> as() const {
    return {static_cast<Word*>(words), regions, static_cast<Word>(seed)};
  }
  /// Calls `use` with the Slots.
  template <class Use>
  void visit(const Use& use) const {
    word_bytes == 8 ? use(as<std::uint64_t>()) : use(as<std::uint32_t>());
  }

  [[nodiscard]] std::size_t bytes() const { return std::size_t{regions} * region_bytes; }
  [[nodiscard]] std::size_t slots() const { return bytes() / 2 / word_bytes; }
  [[nodiscard]] MemoryAccess access() const { return MemoryAccess::write(static_cast<std::byte*>(words), bytes()); }

  void* words = nullptr;
  unsigned regions = 0;
  std::uint8_t word_bytes = 0;
  std::uint64_t seed = 0;
};

struct RegionRange {
  unsigned first = 0;
  unsigned count = 0;
};

struct InsertJob {
  Items items;
  Op op = Op::keep;
  Insertion* outcomes = nullptr;  ///< optional
  bool retry = false;             ///< skips the items whose outcome is not `not_stored`
  Pile refused;                   ///< for what finds no room; copies of a key may have been combined
  std::uint64_t* added = nullptr;
  Carries carries;
  unsigned probes = region_buckets;
};

/// The outputs are optional. An absent key's value is 0.
struct FindJob {
  Column keys;
  std::size_t count = 0;
  Column values;
  Column found;
};

void insert_items(const Stream& stream, const Storage& table, const InsertJob& job);
void find_items(const Stream& stream, const Storage& table, const FindJob& job);
void erase_items(const Stream& stream, const Storage& table, const Items& items, std::uint64_t* erased);

/// Moves `count` numbers to pinned memory and leaves zeros, in one launch: a copy and a fill take twice as long.
void take_counters(const Stream& stream, std::uint64_t* counters, std::uint64_t* pinned, std::size_t count);

/// Gives empty slots the identity of `op` as their value, after emptying them all if `wipe`.
void blank_regions(const Stream& stream, const Storage& table, RegionRange range, Op op, bool wipe);
/// Appends the pairs of these regions to `out`.
void extract_regions(const Stream& stream, const Storage& table, RegionRange range, const Pile& out);
/// Inserts all the pairs of `from`, which has the same seed, and counts those that find no room.
void move_slots(const Stream& stream, const Storage& from, const Storage& to, std::uint64_t* lost);

}  // namespace yoke::detail::table
