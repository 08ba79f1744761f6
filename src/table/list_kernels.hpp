#pragma once

// The kernels of a multimap, whose table has 64-bit words and holds the number of each key's values.

#include "table/kernels.hpp"

namespace yoke::detail::table {

/// The values in groups by key.
struct Groups {
  std::uint64_t* ends;  ///< by slot
  Column values;
};

/// Appends to `out` the pairs whose key is in the table.
void keep_present(const Stream& stream, const Storage& table, const Items& pairs, const Pile& out);
/// `cursor` is at zero.
void group_values(const Stream& stream, const Storage& table, const Items& pairs, const Groups& groups,
                  std::uint64_t* cursor);
/// Each of `wanted` is a key that is present, and which of its values to write.
void pick_values(const Stream& stream, const Storage& table, const Groups& groups, const Items& wanted,
                 const Column& out);

/// Turns each number into the sum of those up to it, and returns the last. Waits for the stream.
std::uint64_t running_sum(const Stream& stream, std::uint64_t* numbers, std::size_t count);
/// Lists each key once for each of its values, numbered from 0, and writes that list from `first` on to `wanted`.
/// `queries` has the running sum of the keys' counts as its values.
void list_matches(const Stream& stream, const Items& queries, std::size_t first, const Items& wanted);

}  // namespace yoke::detail::table
