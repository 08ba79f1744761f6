#pragma once

#include <yoke/core/detail/prelude.hpp>

namespace yoke {

/// A position or a size in N dimensions, slowest axis first, as in C and NumPy: {z, y, x}.
template <int N>
struct Index {
  static_assert(N >= 1 && N <= 3, "yoke: grids have 1, 2 or 3 dimensions");

  std::int64_t at[N];

  YOKE_FUNCTION constexpr std::int64_t& operator[](int axis) { return at[axis]; }
  YOKE_FUNCTION constexpr std::int64_t operator[](int axis) const { return at[axis]; }

  friend constexpr bool operator==(const Index&, const Index&) = default;
  YOKE_FUNCTION friend constexpr Index operator+(Index a, const Index& b) {
    for (int axis = 0; axis < N; ++axis) a[axis] += b[axis];
    return a;
  }
  YOKE_FUNCTION friend constexpr Index operator-(Index a, const Index& b) {
    for (int axis = 0; axis < N; ++axis) a[axis] -= b[axis];
    return a;
  }
};

/// The cells from `begin` up to, but not including, `end`.
template <int N>
struct Box {
  Index<N> begin;
  Index<N> end;

  [[nodiscard]] YOKE_FUNCTION constexpr std::int64_t extent(int axis) const {
    return end[axis] > begin[axis] ? end[axis] - begin[axis] : 0;
  }
  [[nodiscard]] YOKE_FUNCTION constexpr std::int64_t cells() const {
    std::int64_t count = 1;
    for (int axis = 0; axis < N; ++axis) count *= extent(axis);
    return count;
  }
  [[nodiscard]] YOKE_FUNCTION constexpr bool empty() const { return cells() == 0; }
  /// The cell at position `number` in C order, counting from 0. `number` must be less than `cells()`.
  [[nodiscard]] YOKE_FUNCTION constexpr Index<N> nth_cell(std::int64_t number) const {
    Index<N> cell = begin;
    for (int axis = N - 1; axis > 0; --axis) {
      cell[axis] += number % extent(axis);
      number /= extent(axis);
    }
    cell[0] += number;
    return cell;
  }
  [[nodiscard]] YOKE_FUNCTION constexpr bool contains(const Index<N>& cell) const {
    bool inside = true;
    for (int axis = 0; axis < N; ++axis) inside = inside && cell[axis] >= begin[axis] && cell[axis] < end[axis];
    return inside;
  }
  [[nodiscard]] constexpr bool contains(const Box& other) const { return other.empty() || (*this & other) == other; }

  [[nodiscard]] constexpr Box shifted(const Index<N>& offset) const { return {begin + offset, end + offset}; }
  [[nodiscard]] constexpr Box grown(const Index<N>& margin) const { return {begin - margin, end + margin}; }
  /// This box with its range on one axis replaced.
  [[nodiscard]] constexpr Box with(int axis, std::int64_t first, std::int64_t past_last) const {
    Box box = *this;
    box.begin[axis] = first;
    box.end[axis] = past_last;
    return box;
  }

  friend constexpr bool operator==(const Box&, const Box&) = default;
  /// The intersection of two boxes.
  friend constexpr Box operator&(Box a, const Box& b) {
    for (int axis = 0; axis < N; ++axis) {
      if (b.begin[axis] > a.begin[axis]) a.begin[axis] = b.begin[axis];
      if (b.end[axis] < a.end[axis]) a.end[axis] = b.end[axis];
    }
    return a;
  }
};

/// The same index in three dimensions, with `fill` on the leading axes. yoke works in three dimensions internally.
template <int N>
YOKE_FUNCTION constexpr Index<3> in_3d(const Index<N>& index, std::int64_t fill = 0) {
  Index<3> wide{fill, fill, fill};
  for (int axis = 0; axis < N; ++axis) wide[3 - N + axis] = index[axis];
  return wide;
}

template <int N>
constexpr Box<3> in_3d(const Box<N>& box) {
  return {in_3d(box.begin, 0), in_3d(box.end, 1)};
}

/// The last N axes: the inverse of `in_3d`.
template <int N>
YOKE_FUNCTION constexpr Index<N> last_axes(const Index<3>& wide) {
  Index<N> index{};
  for (int axis = 0; axis < N; ++axis) index[axis] = wide[3 - N + axis];
  return index;
}

template <int N>
constexpr Box<N> last_axes(const Box<3>& wide) {
  return {last_axes<N>(wide.begin), last_axes<N>(wide.end)};
}

}  // namespace yoke
