#pragma once

#include <array>
#include <memory>
#include <vector>

#include <yoke/comm/team.hpp>
#include <yoke/plan/decomposition.hpp>
#include <yoke/stencil/detail/handle.hpp>

namespace yoke {

namespace detail {
struct GridState;
}

/// A grid of any number of dimensions.
class AnyGrid {
 public:
  [[nodiscard]] const Team& team() const;
  /// How the grid is split among the devices. After this call the tuner no longer changes the split.
  [[nodiscard]] const Decomposition& decomposition() const;
  [[nodiscard]] const Domain& domain() const;
  /// Converts `axis` to its number among the domain's three axes. Throws InputError if the grid has no such axis.
  [[nodiscard]] int axis_in_3d(int axis) const;
  [[nodiscard]] const std::shared_ptr<detail::GridState>& state() const { return detail::checked(state_, "Grid"); }
  /// 1 on each of the three axes along which this grid was made by `faces`. On a periodic axis there are as many faces
  /// as cells, so only this tells the two apart.
  [[nodiscard]] const Index<3>& staggered() const { return staggered_; }

 protected:
  AnyGrid(const Team& team, const Domain& domain, const SplitOptions& options);
  [[nodiscard]] AnyGrid faces_along(int axis) const;
  [[nodiscard]] AnyGrid coarsened_along(const std::vector<int>& axes) const;

 private:
  AnyGrid(std::shared_ptr<detail::GridState> state, const Index<3>& staggered)
      : state_(std::move(state)), staggered_(staggered) {}

  std::shared_ptr<detail::GridState> state_;
  Index<3> staggered_{};
};

enum class Side { low, high };

/// Cells in N dimensions, split over a team. Axes are numbered, and sizes given, slowest first: {nz, ny, nx}. Copies
/// name the same grid. With several processes, all of them make the same calls on a grid, its fields and its steps.
template <int N>
class Grid : public AnyGrid {
 public:
  Grid(const Team& team, const Index<N>& size, const std::array<Boundary, N>& boundaries = {},
       const SplitOptions& options = {})
      : AnyGrid(team, domain_of(size, boundaries), options) {}

  [[nodiscard]] Index<N> size() const { return last_axes<N>(domain().size); }
  [[nodiscard]] Box<N> whole() const { return last_axes<N>(domain().cells()); }

  /// The cells at which a stencil of that radius stays within the grid and its ghost cells. Only bounded axes are
  /// trimmed.
  [[nodiscard]] Box<N> interior(int radius) const {
    Box<3> box = domain().cells();
    for (int axis = 3 - N; axis < 3; ++axis) {
      const int rim = radius - domain().boundaries[axis].ghosts;
      if (domain().is(axis, Boundary::Kind::bounded) && rim > 0) box = box.with(axis, rim, box.end[axis] - rim);
    }
    return last_axes<N>(box);
  }

  /// The cells with one index on `axis`: a row, a column or a plane.
  [[nodiscard]] Box<N> slice(int axis, std::int64_t index) const {
    return last_axes<N>(domain().cells().with(axis_in_3d(axis), index, index + 1));
  }

  /// The outermost cells at one end of `axis`.
  [[nodiscard]] Box<N> face(int axis, Side side, std::int64_t thickness = 1) const {
    const int wide = axis_in_3d(axis);
    const std::int64_t first = side == Side::low ? 0 : domain().size[wide] - thickness;
    return last_axes<N>(domain().cells().with(wide, first, first + thickness));
  }

  /// The ghost cells beyond one end of `axis`.
  [[nodiscard]] Box<N> ghosts(int axis, Side side) const {
    const int wide = axis_in_3d(axis);
    const int width = domain().boundaries[wide].ghosts;
    const std::int64_t first = side == Side::low ? -width : domain().size[wide];
    return last_axes<N>(domain().cells().with(wide, first, first + width));
  }

  /// The faces between the cells along `axis`, for a staggered field. Face i is on the low side of cell i, and there is
  /// one more face than cells unless the axis is periodic. A stage can use fields of a grid and of its faces together.
  [[nodiscard]] Grid faces(int axis) const { return Grid(faces_along(axis)); }

  /// A grid with half as many cells, rounded up, along the given axes, or along all. Cell i spans cells 2i and 2i + 1
  /// of this one. A step can use fields of both, and a stage reads the other's through Finer or Coarser.
  [[nodiscard]] Grid coarsened(const std::vector<int>& axes = {}) const { return Grid(coarsened_along(axes)); }

 private:
  explicit Grid(AnyGrid grid) : AnyGrid(std::move(grid)) {}

  static Domain domain_of(const Index<N>& size, const std::array<Boundary, N>& boundaries) {
    Domain domain{N, in_3d(size, 1)};
    for (int axis = 0; axis < N; ++axis) domain.boundaries[3 - N + axis] = boundaries[axis];
    return domain;
  }
};

}  // namespace yoke
