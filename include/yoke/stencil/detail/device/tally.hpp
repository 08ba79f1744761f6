#pragma once

#include <yoke/core/detail/prelude.hpp>

namespace yoke::detail {

#ifdef __CUDACC_RTC__
YOKE_FUNCTION double infinity() { return __longlong_as_double(0x7ff0000000000000); }
YOKE_FUNCTION double not_a_number() { return __longlong_as_double(0x7ff8000000000000); }
#else
YOKE_FUNCTION double infinity() { return __builtin_huge_val(); }
YOKE_FUNCTION double not_a_number() { return __builtin_nan(""); }
#endif

enum class ReduceOp { sum, count, min, max };

YOKE_FUNCTION constexpr bool adds(ReduceOp op) { return op == ReduceOp::sum || op == ReduceOp::count; }

YOKE_FUNCTION double identity(ReduceOp op) {
  if (adds(op)) return 0;
  return op == ReduceOp::min ? infinity() : -infinity();
}

/// A minimum or maximum propagates NaN, as a sum does, so that no stopping test can miss one.
template <class Real>
YOKE_FUNCTION constexpr Real combine(ReduceOp op, Real a, Real b) {
  if (adds(op)) return a + b;
  return (op == ReduceOp::min ? b < a : b > a) || b != b ? b : a;  // NOLINT(misc-redundant-expression)
}

/// A reduction over some of the cells.
struct alignas(16) Partial {
  double value;
  double magnitude;  ///< the sum of |term| over terms that may be negative, which bounds a sum's rounding error
};

YOKE_FUNCTION constexpr Partial combine(ReduceOp op, Partial a, Partial b) {
  return {combine(op, a.value, b.value), a.magnitude + b.magnitude};
}

/// About this many cells feed a float sum, a term each, before it moves to double. That bounds its relative error.
inline constexpr int narrow_run_cells = 64;

/// One thread's running reduction. A functor touches only some members, and the compiler drops the rest.
struct Tally {
  float narrow;
  double wide;
  double magnitude;

  YOKE_FUNCTION static Tally start(ReduceOp op) { return {static_cast<float>(identity(op)), identity(op), 0}; }
  YOKE_FUNCTION void widen(ReduceOp op) {
    wide = combine<double>(op, wide, narrow);
    narrow = static_cast<float>(identity(op));
  }
  [[nodiscard]] YOKE_FUNCTION constexpr Partial partial(ReduceOp op) const {
    return {combine<double>(op, wide, narrow), magnitude};
  }
};

/// Selects member by member, so that the compiler can still drop those that the functor never touches.
YOKE_FUNCTION constexpr Tally select(bool first, const Tally& a, const Tally& b) {
  return {first ? a.narrow : b.narrow, first ? a.wide : b.wide, first ? a.magnitude : b.magnitude};
}

}  // namespace yoke::detail
