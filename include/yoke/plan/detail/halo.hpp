#pragma once

#include <algorithm>
#include <vector>

#include <yoke/plan/decomposition.hpp>

namespace yoke::detail {

/// How far beyond its own part a device reads: up to `width` cells along each axis, and outside the part on at most
/// `axes` axes at once. `axes` is 1 for faces only, 2 for edges too, and 3 for corners too. The reach is the same on
/// both sides of an axis, so a device sends to exactly the devices that it receives from.
struct Reach {
  Index<3> width{};
  int axes = 0;

  [[nodiscard]] constexpr std::int64_t widest() const { return std::max({width[0], width[1], width[2]}); }
  [[nodiscard]] constexpr bool covers(const Reach& other) const {
    return other.widest() == 0 || (*this | other) == *this;
  }
  friend constexpr Reach operator|(Reach a, const Reach& b) {
    for (int axis = 0; axis < 3; ++axis) a.width[axis] = std::max(a.width[axis], b.width[axis]);
    return {a.width, std::max(a.axes, b.axes)};
  }
  friend constexpr bool operator==(const Reach&, const Reach&) = default;
};

/// Whether a device was given no part of the grid. This differs from an empty part: on a coarsened grid, a device may
/// own no cells and still need a halo.
constexpr bool is_idle(const Box<3>& part) { return part == Box<3>{}; }

/// A copy from the `source` cells of one device to the halo cells `target` of another device, or of the same one.
struct Transfer {
  int from = 0;
  int to = 0;
  Box<3> source;
  Box<3> target;
};

/// Fills every halo cell that some device owns. A halo may be wider than the parts next to it.
std::vector<Transfer> plan_halo(const Decomposition& decomposition, Reach reach);

/// Whether any part has halo cells along the axis.
inline bool has_halo(const Decomposition& decomposition, int axis) {
  return decomposition.parts_per_axis[axis] > 1 || !decomposition.domain.is(axis, Boundary::Kind::bounded);
}

/// A device's cells with a halo of `width`, which stops at the ends of bounded axes.
Box<3> with_halo(const Decomposition& decomposition, int device, const Index<3>& width);

/// The split of a grid that has `extra` more cells at the high end of each axis. The last parts take them.
Decomposition extended(Decomposition decomposition, const Index<3>& extra);

/// The split of a grid with half as many cells, rounded up, on the axes where `halved` is 1. A coarse cell belongs to
/// the owner of the first fine cell that it covers.
Decomposition coarsened(Decomposition decomposition, const Index<3>& halved);

/// Calls `visit` with disjoint boxes that together hold the cells of `whole` that are not in `hole`.
template <class Visit>
constexpr void for_each_box_outside(Box<3> whole, const Box<3>& hole, Visit visit) {
  const Box<3> shared = whole & hole;
  if (shared.empty()) {
    if (!whole.empty()) visit(whole);
    return;
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (whole.begin[axis] < shared.begin[axis]) visit(whole.with(axis, whole.begin[axis], shared.begin[axis]));
    if (shared.end[axis] < whole.end[axis]) visit(whole.with(axis, shared.end[axis], whole.end[axis]));
    whole = whole.with(axis, shared.begin[axis], shared.end[axis]);
  }
}

}  // namespace yoke::detail
