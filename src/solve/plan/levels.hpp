#pragma once

// The grids of the multigrid cycle. Cells merge in pairs along the most strongly coupled axes, and an odd last cell
// stays alone, so every level has a 5- or 7-point stencil. The grids depend only on the problem, never on the split.

#include <vector>

#include "solve/plan/problem.hpp"

namespace yoke::detail::solve {

/// The widths of a level's cells along one axis. A cell's width is the number of finest-level unknowns that it spans.
using Widths = std::vector<double>;

struct LevelShape {
  std::array<Widths, 3> widths;
  Index<3> halved{};  ///< 1 on the axes along which it is coarser than the level before

  [[nodiscard]] Box<3> whole() const;
  /// The cells that have any width.
  [[nodiscard]] Box<3> unknowns() const;
};

/// Limits on the size of the coarsest level.
struct Coarsest {
  std::int64_t cells = 0;
  std::int64_t length = cells;  ///< of an axis
};

/// From the finest to the first that is within both limits.
std::vector<LevelShape> plan_levels(const Problem& problem, const Coarsest& coarsest);

/// With constant k, a cell's conductances along one axis, for each unit of its volume.
struct AxisLinks {
  double low = 0;
  double high = 0;
  bool low_is_wall = false;  ///< it leads to a fixed value, and not to an unknown
  bool high_is_wall = false;
};

std::vector<AxisLinks> uniform_links(const Axis& axis, const Widths& widths);

/// What a coarse cell takes from each of its two children along one axis.
struct Shares {
  float first;
  float second;
};

/// The restriction weights along one axis: for a volume-weighted mean if `mean`, and otherwise for a sum.
std::vector<Shares> restriction_shares(const Widths& fine, const Widths& coarse, bool mean);

/// The factors that turn fine conductances into coarse ones along one axis. A conductance is inversely proportional to
/// the distance that it spans.
struct Merge {
  float face;   ///< for the coarse cell's low face
  Shares wall;  ///< for each child's links to fixed cells; 0 for a child that does not exist
};

std::vector<Merge> merge_factors(const Axis& axis, const Widths& fine, const Widths& coarse);

}  // namespace yoke::detail::solve
