#pragma once

#include <vector>

#include <yoke/plan/domain.hpp>

namespace yoke {

/// Which axes may be cut. Among the ways to cut them, the one with the least traffic is taken.
enum class Split {
  automatic,  ///< any axis, but traffic across x counts four times because its halos are strided
  slabs,      ///< only the slowest axis
  pencils,    ///< the two slowest axes
  blocks,     ///< any axis
};

struct SplitOptions {
  Split split = Split::automatic;
  /// Each device's share of the cells, for devices of unequal speed. Empty for equal shares. Needs slabs.
  std::vector<double> weights;
};

struct Decomposition {
  Domain domain;
  Index<3> parts_per_axis{1, 1, 1};
  /// Each device's cells, ghosts included. Empty for a device that idles because the grid is too small.
  std::vector<Box<3>> parts;
};

/// Bytes a second from each device (the outer index) to each other.
using Bandwidths = std::vector<std::vector<double>>;

/// Splits `domain` over as many devices as `bandwidths` has rows, and puts neighbouring parts on the best links.
Decomposition decompose(const Domain& domain, const Bandwidths& bandwidths, const SplitOptions& options = {});

}  // namespace yoke
