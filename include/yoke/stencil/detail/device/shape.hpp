#pragma once

// The offsets at which a functor may read a field. There are always three axes here, so x is axis 2 on any grid.

#include <yoke/core/detail/prelude.hpp>

namespace yoke::detail {

struct Shape {
  int low[3] = {};
  int high[3] = {};
  bool corners = false;  ///< whether an offset may be off the centre on several axes at once

  /// The farthest offset on any axis.
  [[nodiscard]] YOKE_FUNCTION constexpr int radius() const {
    int farthest = 0;
    for (const int offset : low) farthest = std::max(farthest, -offset);
    for (const int offset : high) farthest = std::max(farthest, offset);
    return farthest;
  }
  friend constexpr bool operator==(const Shape&, const Shape&) = default;
};

// A form is a shape as a type, before the grid's dimensions are known. Its functions have no loops, so that the test of
// a constant offset folds away early.

template <int Radius, bool Corners>
struct AllAxes {
  static constexpr bool corners = Corners;
  YOKE_FUNCTION static constexpr bool fits(int /*dimensions*/) { return true; }
  YOKE_FUNCTION static constexpr int low(int axis, int dimensions) { return axis < 3 - dimensions ? 0 : -Radius; }
  YOKE_FUNCTION static constexpr int high(int axis, int dimensions) { return -low(axis, dimensions); }
  /// The axis that a single offset is along.
  YOKE_FUNCTION static constexpr int main_axis(int /*dimensions*/) { return 2; }
};

template <int Axis, int Low, int High>
struct OneAxis {
  static constexpr bool corners = false;
  YOKE_FUNCTION static constexpr bool fits(int dimensions) { return Axis >= 0 && Axis < dimensions; }
  YOKE_FUNCTION static constexpr int low(int axis, int dimensions) { return axis == main_axis(dimensions) ? Low : 0; }
  YOKE_FUNCTION static constexpr int high(int axis, int dimensions) { return axis == main_axis(dimensions) ? High : 0; }
  YOKE_FUNCTION static constexpr int main_axis(int dimensions) { return 3 - dimensions + Axis; }
};

template <bool Corners, class... Ranges>
struct EachAxis {
  static constexpr bool corners = Corners;
  YOKE_FUNCTION static constexpr bool fits(int dimensions) { return dimensions == sizeof...(Ranges); }
  YOKE_FUNCTION static constexpr int low(int axis, int /*dimensions*/) { return on(axis, Ranges::low...); }
  YOKE_FUNCTION static constexpr int high(int axis, int /*dimensions*/) { return on(axis, Ranges::high...); }
  YOKE_FUNCTION static constexpr int main_axis(int /*dimensions*/) { return 2; }

 private:
  YOKE_FUNCTION static constexpr int on(int axis, int z, int y, int x) { return axis == 0 ? z : axis == 1 ? y : x; }
  YOKE_FUNCTION static constexpr int on(int axis, int y, int x) { return on(axis, 0, y, x); }
  YOKE_FUNCTION static constexpr int on(int axis, int x) { return on(axis, 0, 0, x); }
};

template <class Form>
YOKE_FUNCTION constexpr Shape shape_of(int dimensions) {
  return {{Form::low(0, dimensions), Form::low(1, dimensions), Form::low(2, dimensions)},
          {Form::high(0, dimensions), Form::high(1, dimensions), Form::high(2, dimensions)},
          Form::corners};
}

/// A read outside the declared shape, in one word that is never 0, so that a kernel reports it with a single store.
struct StrayRead {
  static constexpr int farthest = 127;  ///< a longer offset is reported as this

  YOKE_FUNCTION static constexpr unsigned word(int operand, int dz, int dy, int dx) {
    return static_cast<unsigned>(operand + 1) << 24 | byte(dz) << 16 | byte(dy) << 8 | byte(dx);
  }
  YOKE_FUNCTION static constexpr int operand(unsigned word) { return static_cast<int>(word >> 24) - 1; }
  YOKE_FUNCTION static constexpr int offset(unsigned word, int axis) {
    return static_cast<int>(word >> 8 * (2 - axis) & 255) - farthest;
  }

 private:
  YOKE_FUNCTION static constexpr unsigned byte(int offset) {
    return static_cast<unsigned>(std::clamp(offset, -farthest, +farthest) + farthest);
  }
};

/// Where an accessor reports a stray read. With constant offsets inside the shape, the check compiles to nothing.
struct ShapeCheck {
  unsigned* stray;
  int operand;
  int dimensions;
};

/// How the cells of a finer or coarser grid lie in memory, as seen from a stage's own.
struct GridMap {
  std::ptrdiff_t stride_y;
  std::ptrdiff_t stride_z;
  unsigned char halved[3];  ///< 1 on the axes where a coarse cell spans two fine ones
};

}  // namespace yoke::detail
