#pragma once

#include <array>

#include <yoke/core/index.hpp>

namespace yoke {

/// What lies beyond the ends of one axis.
struct Boundary {
  enum class Kind { bounded, periodic, clamped };

  Kind kind = Kind::bounded;
  int ghosts = 0;

  friend constexpr bool operator==(const Boundary&, const Boundary&) = default;
};

/// Nothing lies beyond the ends. A stage may not read there, so the outermost cells stay fixed unless another stage
/// writes them.
inline constexpr Boundary bounded{Boundary::Kind::bounded};
/// The axis wraps around.
inline constexpr Boundary periodic{Boundary::Kind::periodic};
/// A read beyond an end gives the nearest cell, so nothing flows out.
inline constexpr Boundary clamped{Boundary::Kind::clamped};
/// `width` more cells at each end, from index `-width`, which the user's stages fill. Files leave them out.
constexpr Boundary ghost_cells(int width) { return {Boundary::Kind::bounded, width}; }

/// A grid's cells. One of fewer than three dimensions has leading axes of size 1.
struct Domain {
  int dimensions = 3;
  Index<3> size{1, 1, 1};
  std::array<Boundary, 3> boundaries{};

  [[nodiscard]] constexpr int first_axis() const { return 3 - dimensions; }
  [[nodiscard]] constexpr bool is(int axis, Boundary::Kind kind) const { return boundaries[axis].kind == kind; }
  [[nodiscard]] constexpr Box<3> cells() const { return {{0, 0, 0}, size}; }
  [[nodiscard]] constexpr Box<3> cells_and_ghosts() const {
    return cells().grown({boundaries[0].ghosts, boundaries[1].ghosts, boundaries[2].ghosts});
  }
  /// `width` on each of the grid's own axes.
  [[nodiscard]] constexpr Index<3> margin(std::int64_t width) const {
    return {dimensions > 2 ? width : 0, dimensions > 1 ? width : 0, width};
  }

  friend constexpr bool operator==(const Domain&, const Domain&) = default;
};

}  // namespace yoke
