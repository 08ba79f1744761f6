#pragma once

#include "solve/gathers/region_means.hpp"
#include "solve/multigrid.hpp"

namespace yoke::detail::solve {

/// Safety factors for the error estimate, which is the cycle's largest correction times `hiding` times `masking`.
struct Trust {
  double hiding = 1;  ///< allows for errors that the cycle corrects only partly
  /// Allows for a high-frequency error that is small in every cell masking a smooth one. It grows with the grid's
  /// length.
  double masking = 1;
  std::int64_t patience = 4;  ///< iterations without progress before the solve counts as stalled
};

/// What all iterations on one problem share.
struct System {
  const Stages& stages;
  Setting setting;
  Field<float> direction;
  std::optional<Multigrid> multigrid;
  std::optional<RegionMeans> floating;
  Trust trust;
};

/// Collective. Throws InputError for a bad problem, and NotConverged for one whose error cannot be bounded.
System make_system(const Stages& stages, const AnyGrid& grid, const Field<double>& u, const PoissonOptions& options);

}  // namespace yoke::detail::solve
