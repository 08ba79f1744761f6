#pragma once

#include <algorithm>

#include <yoke/comm/process_group.hpp>

namespace yoke::detail {

/// The minimum of all ranks' values. All ranks call this.
template <class T>
T least_of_ranks(ProcessGroup& processes, const T& mine) {
  return std::ranges::min(processes.all_gather_values<T>({&mine, 1}));
}

}  // namespace yoke::detail
