#include <yoke/runtime/parallel.hpp>

#include "table_rows.hpp"

namespace yoke::bench {
namespace {

/// A bijection, so that different rows have different keys.
template <class Word>
YOKE_FUNCTION Word random_key(Word row) {
  for (int round = 0; round < 4; ++round) {
    row = (row + 0x632be5ab) * static_cast<Word>(0xbf58476d1ce4e5b9);
    row ^= row >> (4 * sizeof(Word) - 1);
  }
  return row;
}

template <class Word>
struct MakeRow {
  YOKE_FUNCTION void operator()(std::int64_t i) const {
    const Word key = random_key<Word>(first + i);
    keys[i] = skewed && key % 2 == 0 ? 0 : key;
    values[i] = first + i;
  }
  Word* keys;
  Word* values;
  std::size_t first;
  bool skewed;
};

}  // namespace

template <class Word>
void make_rows(const Device& device, Word* keys, Word* values, std::size_t first, std::size_t count, bool skewed) {
  const Stream stream(device);
  parallel_for(stream, count, MakeRow<Word>{keys, values, first, skewed});
  stream.sync();
}

template void make_rows(const Device&, std::uint32_t*, std::uint32_t*, std::size_t, std::size_t, bool);
template void make_rows(const Device&, std::uint64_t*, std::uint64_t*, std::size_t, std::size_t, bool);

}  // namespace yoke::bench
