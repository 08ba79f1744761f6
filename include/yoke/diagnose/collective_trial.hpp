#pragma once

// For the yoke command and its benchmarks. Like `detail`, this may change in any release.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <yoke/collective/collectives.hpp>
#include <yoke/core/deadline.hpp>

namespace yoke {

struct CollectiveTrial {
  std::optional<CollectiveKind> kind;  ///< empty for an all-reduce, which sums 32-bit integers
  int root = 0;
  /// A device's share: all that it sends in an all-to-all, and otherwise the size of its message.
  std::size_t bytes = 0;
  /// With a seed, messages get random sizes of that mean: some empty, and some very large. Not for a broadcast or an
  /// all-reduce.
  std::optional<std::uint64_t> uneven_seed;
  int repeats = 5;
  CollectiveOptions options;
};

/// The same on every rank.
struct CollectiveOutcome {
  std::string fault;           ///< describes the first wrong byte, or is ""
  std::vector<Seconds> times;  ///< of each repeat on the slowest device, from the call to the end of its work; sorted
  bool modelled = false;
  std::size_t bytes = 0;  ///< the total that all devices receive
  std::size_t scratch_bytes = 0;
  std::string mechanism;

  [[nodiscard]] Seconds median() const { return times[times.size() / 2]; }
};

/// Runs the collective once to warm up, poisons its targets, times it, and compares every byte received. All ranks call
/// this.
CollectiveOutcome try_collective(const Team& team, const CollectiveTrial& trial);

}  // namespace yoke
