#pragma once

#include <optional>

#include <yoke/topology/machine.hpp>

namespace yoke::detail {

/// What AMD's driver says of the way between two GPUs of one XGMI hive. 0 is unknown.
struct XgmiRoute {
  int weight = 0;
  int lane_mb_per_second = 0;
  int mb_per_second = 0;
  bool tells_bandwidths = false;  ///< of the pairs that have a link of their own

  /// None if it passes through other GPUs.
  [[nodiscard]] std::optional<Link> direct_link() const;
};

}  // namespace yoke::detail
