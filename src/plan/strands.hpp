#pragma once

#include <map>
#include <utility>
#include <vector>

#include <yoke/plan/collective_plan.hpp>

namespace yoke::detail {

/// One copy of a strand's data.
struct Leg {
  int from = 0;
  int to = 0;
  int after = -1;        ///< the earlier leg that brings the data to `from`; -1 at the source
  bool delivers = true;  ///< whether the data is meant for `to`, or only passes through

  friend bool operator==(const Leg&, const Leg&) = default;
};

/// Consecutive chunks that travel together: along a path, or in a broadcast down a tree. The last leg delivers.
struct Strand {
  int first_chunk = 0;
  int chunks = 0;
  std::vector<Leg> legs;
};

/// For a plan that gives each chunk one route to each receiver. Throws InputError if those of a broadcast are no tree.
std::vector<Strand> strands_of(const CollectivePlan& plan);

/// How many messages cross from one device to another, for each such pair in use.
std::map<std::pair<int, int>, double> messages_by_hop(const CollectivePlan& plan);

}  // namespace yoke::detail
