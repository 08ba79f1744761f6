#pragma once

#include <optional>

#include <yoke/topology/machine.hpp>

namespace yoke::detail {

/// What AMD's driver reports about the route between two GPUs of one XGMI hive. 0 means unknown.
struct XgmiRoute {
  int weight = 0;
  int lane_mb_per_second = 0;
  int mb_per_second = 0;
  bool tells_bandwidths = false;  ///< whether the source gives a bandwidth for each pair with a direct link

  /// Empty if the route passes through other GPUs.
  [[nodiscard]] std::optional<Link> direct_link() const;
};

}  // namespace yoke::detail
