#pragma once

// The types of a functor's parameters. They declare what it reads and writes, and the halo traffic follows from them.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <yoke/core/function.hpp>
#include <yoke/core/index.hpp>
#include <yoke/stencil/detail/cell_pointer.hpp>
#include <yoke/stencil/detail/exact_sum.hpp>
#include <yoke/stencil/detail/tally.hpp>

namespace yoke {

inline constexpr int max_radius = 8;

namespace detail {

/// Where the checked mode notes a read outside the declared shape.
struct ShapeCheck {
  int dimensions = 3;
  bool failed = false;
  Index<3> offset{};
};

template <class T, int Radius, bool Corners>
class Neighbours {
  static_assert(Radius >= 1 && Radius <= max_radius,
                "yoke: a Star or Window has a radius from 1 to 8; to read only the centre, take the value itself");

 public:
  YOKE_FUNCTION Neighbours(const CellPointer& centre, ShapeCheck* check) : centre_(centre), check_(check) {}

  /// The value at an offset from this cell, slowest axis first.
  YOKE_FUNCTION T operator()(int dz, int dy, int dx) const {
    if (check_ != nullptr && !declared(dz, dy, dx)) {
      *check_ = {check_->dimensions, true, {dz, dy, dx}};
      return centre_.read<T>();
    }
    return centre_.read<T>(dz, dy, dx);
  }
  YOKE_FUNCTION T operator()(int dy, int dx) const { return (*this)(0, dy, dx); }
  YOKE_FUNCTION T operator()(int dx) const { return (*this)(0, 0, dx); }

 private:
  [[nodiscard]] YOKE_FUNCTION bool declared(int dz, int dy, int dx) const {
    const int offset[] = {dz, dy, dx};
    int axes = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int reach = axis < 3 - check_->dimensions ? 0 : Radius;
      if (offset[axis] < -reach || offset[axis] > reach) return false;
      if (offset[axis] != 0) ++axes;
    }
    return Corners || axes <= 1;
  }

  CellPointer centre_;
  ShapeCheck* check_;
};

template <class T, ReduceOp Op>
class Extreme {
 public:
  YOKE_FUNCTION Extreme(Tally* tally, ExactSum* /*exact*/) : tally_(tally) {}

  YOKE_FUNCTION void add(T value) const {
    if constexpr (std::is_same_v<T, float>) {
      tally_->narrow = combine(Op, tally_->narrow, value);
    } else {
      tally_->wide = combine(Op, tally_->wide, static_cast<double>(value));
    }
  }

 private:
  Tally* tally_;
};

}  // namespace detail

/// Reads a field along the axes, up to `Radius` cells away: `u(0, 1)` is the cell at x + 1.
template <class T, int Radius>
using Star = detail::Neighbours<T, Radius, false>;

/// Reads a field anywhere in the square or cube of that radius, diagonals too.
template <class T, int Radius>
using Window = detail::Neighbours<T, Radius, true>;

/// Writes this cell of a field. A cell that is not assigned keeps its value.
template <class T>
class Out {
 public:
  YOKE_FUNCTION explicit Out(T* cell) : cell_(cell) {}
  Out(const Out&) = default;
  Out& operator=(const Out&) = delete;

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): assigns the cell, not the handle
  YOKE_FUNCTION void operator=(const T& value) const { *cell_ = value; }

 private:
  T* cell_;
};

/// The number of steps that the Step has done before this one.
struct StepNumber {
  std::int64_t value;

  YOKE_FUNCTION operator std::int64_t() const { return value; }  // NOLINT(google-explicit-constructor)
};

/// Adds terms to a `Reduction<T>`.
template <class T>
class Sum {
 public:
  YOKE_FUNCTION Sum(detail::Tally* tally, detail::ExactSum* exact) : tally_(tally), exact_(exact) {}

  YOKE_FUNCTION void add(double term) const {
    if (exact_ != nullptr) return exact_->add(term);
    tally_->wide += term;
    tally_->magnitude += std::fabs(term);
  }

  /// Adds `root * root`, in a single instruction.
  YOKE_FUNCTION void add_square(float root) const {
    if (exact_ != nullptr) return exact_->add(static_cast<double>(root) * root);
    tally_->narrow = ::fmaf(root, root, tally_->narrow);
  }
  YOKE_FUNCTION void add_square(double root) const {
    if (exact_ != nullptr) return exact_->add(root * root);
    tally_->wide = std::fma(root, root, tally_->wide);
  }

 private:
  detail::Tally* tally_;
  detail::ExactSum* exact_;
};

/// `add(value)` offers a value to a `Reduction<T>` that keeps the least, or the greatest. A NaN wins.
template <class T>
using Min = detail::Extreme<T, detail::ReduceOp::min>;
template <class T>
using Max = detail::Extreme<T, detail::ReduceOp::max>;

/// Counts into a `Reduction<std::int64_t>`.
class Count {
 public:
  YOKE_FUNCTION Count(detail::Tally* tally, detail::ExactSum* /*exact*/) : tally_(tally) {}

  YOKE_FUNCTION void add(bool counted = true) const { tally_->narrow += counted ? 1.0F : 0.0F; }

 private:
  detail::Tally* tally_;
};

}  // namespace yoke
