#pragma once

// The types of a functor's parameters. They declare what it reads and writes, and the halo traffic follows from them.

#include <yoke/core/box.hpp>
#include <yoke/stencil/detail/device/cell_pointer.hpp>
#include <yoke/stencil/detail/device/exact_sum.hpp>
#include <yoke/stencil/detail/device/shape.hpp>

namespace yoke {

inline constexpr int max_radius = 8;

namespace detail {

template <class T, class Form>
class Neighbours {
 public:
  YOKE_FUNCTION Neighbours(const CellPointer& centre, const ShapeCheck& check) : centre_(centre), check_(check) {}

  /// The value at an offset from this cell, slowest axis first. Outside the declared shape, the run throws.
  YOKE_FUNCTION T operator()(int dz, int dy, int dx) const {
    const bool off_one_axis = (dz != 0 ? 1 : 0) + (dy != 0 ? 1 : 0) + (dx != 0 ? 1 : 0) <= 1;
    if (within(0, dz) && within(1, dy) && within(2, dx) && (Form::corners || off_one_axis)) {
      return centre_.read<T>(dz, dy, dx);
    }
    *check_.stray = StrayRead::word(check_.operand, dz, dy, dx);
    return centre_.read<T>(nearest(0), nearest(1), nearest(2));
  }
  YOKE_FUNCTION T operator()(int dy, int dx) const { return (*this)(0, dy, dx); }
  /// Along x, or along the axis of an `Along`.
  YOKE_FUNCTION T operator()(int offset) const {
    const int axis = Form::main_axis(check_.dimensions);
    return (*this)(axis == 0 ? offset : 0, axis == 1 ? offset : 0, axis == 2 ? offset : 0);
  }

 private:
  [[nodiscard]] YOKE_FUNCTION bool within(int axis, int offset) const {
    return offset >= Form::low(axis, check_.dimensions) && offset <= Form::high(axis, check_.dimensions);
  }
  [[nodiscard]] YOKE_FUNCTION int nearest(int axis) const {
    return std::clamp(0, Form::low(axis, check_.dimensions), Form::high(axis, check_.dimensions));
  }

  CellPointer centre_;
  ShapeCheck check_;
};

/// Reads a field of a finer or coarser grid. `Low` and `High` are the first and last offsets allowed on a coarsened
/// axis.
template <class T, int Low, int High>
class OtherGrid {
 public:
  YOKE_FUNCTION OtherGrid(const CellPointer& anchor, const GridMap& map, const ShapeCheck& check)
      : anchor_(anchor), map_(map), check_(check) {}

  YOKE_FUNCTION T operator()(int dz, int dy, int dx) const {
    const int inside = within(0, dz) & within(1, dy) & within(2, dx);
    if (inside == 0) *check_.stray = StrayRead::word(check_.operand, dz, dy, dx);
    // The load is unconditional so that it can be vectorised. A stray read gets the anchor cell instead.
    return anchor_.read<T>(inside * dz, inside * dy, inside * dx);
  }
  YOKE_FUNCTION T operator()(int dy, int dx) const { return (*this)(0, dy, dx); }
  YOKE_FUNCTION T operator()(int dx) const { return (*this)(0, 0, dx); }

  /// The fine cells that a coarse one spans along an axis: 2 if it was coarsened, and else 1.
  [[nodiscard]] YOKE_FUNCTION int ratio(int axis) const { return 1 + map_.halved[3 - check_.dimensions + axis]; }

 private:
  [[nodiscard]] YOKE_FUNCTION int within(int axis, int offset) const {
    return offset >= Low * map_.halved[axis] && offset <= High * map_.halved[axis] ? 1 : 0;
  }

  CellPointer anchor_;
  GridMap map_;
  ShapeCheck check_;
};

/// Where the terms of one reduction go. Most of it folds away once the functor is inlined.
struct TermSink {
  Tally* tally;
  CellTerms* exact;  ///< if set, a sum's terms go here instead
  /// Squares of floats may be summed in float. The library repeats the pass in double if that overflows or underflows.
  bool narrow_squares;
  bool* added_narrow;  ///< whether this cell has put a term in `tally->narrow`

  /// True once for each cell. Kernels bound a float tally by counting cells, so further terms must go to the double.
  [[nodiscard]] YOKE_FUNCTION bool claim_narrow() const {
    const bool is_first = !*added_narrow;
    *added_narrow = true;
    return is_first;
  }
};

template <class T, ReduceOp Op>
class Extreme {
 public:
  YOKE_FUNCTION explicit Extreme(const TermSink& sink) : tally_(sink.tally) {}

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

template <class T>
concept AnyInteger = requires(T number) { number % number; };
template <class T>
concept WideInteger = std::is_same_v<T, long> || std::is_same_v<T, unsigned long> || std::is_same_v<T, long long> ||
                      std::is_same_v<T, unsigned long long>;

}  // namespace detail

/// Reads a field along the axes, up to `Radius` cells away: `u(0, 1)` is the cell at x + 1.
template <class T, int Radius>
using Star = detail::Neighbours<T, detail::AllAxes<Radius, false>>;

/// Reads a field anywhere in the square or cube of that radius, diagonals too.
template <class T, int Radius>
using Window = detail::Neighbours<T, detail::AllAxes<Radius, true>>;

/// Reads a field along one axis only, at the offsets from `Low` to `High`: `u(-1)` is the cell before this one.
template <class T, int Axis, int Low, int High>
using Along = detail::Neighbours<T, detail::OneAxis<Axis, Low, High>>;

/// The offsets from `Low` to `High`, both included, on one axis of a StarOf or WindowOf.
template <int Low, int High>
struct Offsets {
  static constexpr int low = Low;
  static constexpr int high = High;
};

/// A Star, or a Window, with its own Offsets for each axis, slowest first.
template <class T, class... Axes>
using StarOf = detail::Neighbours<T, detail::EachAxis<false, Axes...>>;
template <class T, class... Axes>
using WindowOf = detail::Neighbours<T, detail::EachAxis<true, Axes...>>;

/// Reads a field of the grid that this one was coarsened from. On a coarsened axis, offsets 0 and 1 are this cell's
/// children, and `Radius` more on each side may be read. On any other axis the offset is 0.
template <class T, int Radius = 0>
struct Finer : detail::OtherGrid<T, -Radius, Radius + 1> {
  using detail::OtherGrid<T, -Radius, Radius + 1>::OtherGrid;
};

/// Reads a field of a grid that was coarsened from this one. Offset 0 is this cell's parent, and on a coarsened axis
/// `Radius` more on each side may be read.
template <class T, int Radius = 0>
struct Coarser : detail::OtherGrid<T, -Radius, Radius> {
  using detail::OtherGrid<T, -Radius, Radius>::OtherGrid;
};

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
  YOKE_FUNCTION explicit Sum(const detail::TermSink& sink) : sink_(sink) {}

  YOKE_FUNCTION void add(double term) const {
    if (sink_.exact != nullptr) return sink_.exact->add(term);
    sink_.tally->wide += term;
    sink_.tally->magnitude += std::fabs(term);
  }
  /// An exact sum adds a 64-bit integer as two halves, because converting it to one double could round it.
  template <detail::WideInteger Integer>
  YOKE_FUNCTION void add(Integer term) const {
    if (sink_.exact == nullptr) return add(static_cast<double>(term));
    const Integer low = term & 0xffffffff;
    add(static_cast<double>(term - low));
    add(static_cast<double>(low));
  }

  /// Adds `root * root`, which in a fused pass takes a single instruction for a cell's first square.
  YOKE_FUNCTION void add_square(float root) const {
    if (!sink_.narrow_squares || !std::is_floating_point_v<T> || !sink_.claim_narrow())
      return add_square(static_cast<double>(root));
    sink_.tally->narrow = std::fma(root, root, sink_.tally->narrow);
  }
  YOKE_FUNCTION void add_square(double root) const {
    const double square = root * root;
    if constexpr (!std::is_floating_point_v<T>) {
      // An integer may not be rounded. An ordinary sum throws if it was, and an exact one adds what was lost.
      add(square);
      if (sink_.exact != nullptr) add(std::fma(root, root, -square));
    } else if (sink_.exact != nullptr) {
      sink_.exact->add(square);
    } else {
      sink_.tally->wide = std::fma(root, root, sink_.tally->wide);
    }
  }
  template <detail::AnyInteger Integer>
  YOKE_FUNCTION void add_square(Integer root) const {
    add_square(static_cast<double>(root));
  }

 private:
  detail::TermSink sink_;
};

/// `add(value)` offers a value to a `Reduction<T>` that keeps the minimum or the maximum. Any NaN makes the result NaN.
template <class T>
using Min = detail::Extreme<T, detail::ReduceOp::min>;
template <class T>
using Max = detail::Extreme<T, detail::ReduceOp::max>;

/// Counts into a `Reduction<std::int64_t>`.
class Count {
 public:
  YOKE_FUNCTION explicit Count(const detail::TermSink& sink) : sink_(sink) {}

  YOKE_FUNCTION void add(bool counted = true) const {
    if (sink_.claim_narrow()) {
      sink_.tally->narrow += counted ? 1.0F : 0.0F;
    } else {
      sink_.tally->wide += counted ? 1.0 : 0.0;
    }
  }

 private:
  detail::TermSink sink_;
};

}  // namespace yoke
