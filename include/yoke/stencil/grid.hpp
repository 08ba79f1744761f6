#pragma once

#include <array>
#include <memory>

#include <yoke/comm/team.hpp>
#include <yoke/plan/decomposition.hpp>

namespace yoke {

namespace detail {
struct GridState;
}

/// A grid of any number of dimensions.
class AnyGrid {
 public:
  [[nodiscard]] const Team& team() const;
  /// From this call on, the tuner leaves it as it is.
  [[nodiscard]] const Decomposition& decomposition() const;
  [[nodiscard]] const Domain& domain() const;
  /// The number of `axis` among the domain's three. Throws InputError if the grid has no such axis.
  [[nodiscard]] int axis_in_3d(int axis) const;
  [[nodiscard]] const std::shared_ptr<detail::GridState>& state() const { return state_; }

 protected:
  AnyGrid(const Team& team, const Domain& domain, const SplitOptions& options);

 private:
  std::shared_ptr<detail::GridState> state_;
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

  /// The cells from which a stencil of that radius can read: the whole of every axis that is not bounded.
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

  /// The ghost cells beyond that face.
  [[nodiscard]] Box<N> ghosts(int axis, Side side) const {
    const int wide = axis_in_3d(axis);
    const int width = domain().boundaries[wide].ghosts;
    const std::int64_t first = side == Side::low ? -width : domain().size[wide];
    return last_axes<N>(domain().cells().with(wide, first, first + width));
  }

 private:
  static Domain domain_of(const Index<N>& size, const std::array<Boundary, N>& boundaries) {
    Domain domain{N, in_3d(size, 1)};
    for (int axis = 0; axis < N; ++axis) domain.boundaries[3 - N + axis] = boundaries[axis];
    return domain;
  }
};

}  // namespace yoke
