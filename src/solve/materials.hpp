#pragma once

// What the solver learns from k and the mask before it makes any level.

#include <yoke/solve/poisson.hpp>

#include "solve/plan/regions.hpp"
#include "solve/stages/stages.hpp"

namespace yoke::detail::solve {

/// A user's field that the set-up has read, and its revision at that time.
struct FieldRead {
  std::weak_ptr<const FieldState> field;
  std::uint64_t revision = 0;
};

/// An error message if one of the fields has been written since the set-up, which makes the solver stale. Otherwise "".
std::string why_outdated(const std::vector<FieldRead>& reads);

struct Setting {
  Equation equation;
  std::vector<FieldRead> reads;
  double contrast = 1;  ///< the greatest k over the least that is not 0
  bool has_insulators = false;
  bool has_fixed_cells = false;  ///< besides the outermost ones of fixed sides

  /// Whether the coarse grids can be trusted to represent the problem, so that no trial solve is needed.
  [[nodiscard]] bool is_benign() const;
};

/// Collective. Throws InputError for a problem that cannot be solved.
Setting examine(const Stages& stages, const AnyGrid& grid, const Field<double>& u, const PoissonOptions& options);

/// Collective. `kinds` holds each cell's CellKind, and is read only if there are insulators.
Regions find_floating_regions(const Setting& setting, const Field<std::uint8_t>& kinds);

}  // namespace yoke::detail::solve
