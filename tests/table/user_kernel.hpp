#pragma once

#include <yoke/runtime/stream.hpp>
#include <yoke/table/handle.hpp>

namespace yoke::test {

/// One kernel inserts the keys 0, -1, -2 and so on, twice each, with half the key as its value. Another looks for twice
/// as many. Returns how many it finds with the right value.
int insert_and_find_in_kernels(const Stream& stream, TableHandle<int, float> table, int keys);

}  // namespace yoke::test
