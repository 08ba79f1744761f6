#pragma once

// A functor and the roles of its parameters, as one type that every kernel is instantiated on.

#include <yoke/stencil/access.hpp>
#include <yoke/stencil/detail/device/sweep_args.hpp>

namespace yoke::detail {

template <int Value>
struct Int {
  static constexpr int value = Value;
};

/// `Form` is the shape in which a field is read, and `Number` a profile's axis or a reduction's ReduceOp.
template <Role R, class ParameterType, class ElementType, class Form = AllAxes<0, false>, int Number = 0>
struct Operand {
  using Parameter = ParameterType;
  using Element = ElementType;
  static constexpr Role role = R;
  static constexpr int radius = R == Role::neighbours ? shape_of<Form>(3).radius() : 0;
  static constexpr int axis = R == Role::profile ? Number : 0;
  static constexpr ReduceOp op = R == Role::reduction ? static_cast<ReduceOp>(Number) : ReduceOp::sum;
  static constexpr bool field = is_field(R);
  static constexpr bool written = is_written(R);
  static constexpr bool star = R == Role::neighbours && !Form::corners;
  static constexpr bool window = R == Role::neighbours && Form::corners;
  static constexpr bool sum = R == Role::reduction && op == ReduceOp::sum;

  YOKE_FUNCTION static constexpr OperandInfo info(int dimensions) {
    return {R, sizeof(Element), shape_of<Form>(dimensions), axis, op};
  }
};

template <int I, class First, class... Rest>
struct TypeAt : TypeAt<I - 1, Rest...> {};
template <class First, class... Rest>
struct TypeAt<0, First, Rest...> {
  using Type = First;
};

template <int N, class FunctorType, class... Os>
struct Program {
  using Functor = FunctorType;
  using Sequence = std::make_integer_sequence<int, sizeof...(Os)>;
  template <int I>
  using At = typename TypeAt<I, Os...>::Type;
  template <int I>
  using Element = typename At<I>::Element;

  static constexpr int dimensions = N;
  static constexpr int count = sizeof...(Os);
  static constexpr Operands operands{{Os::info(N)...}, count};
  static constexpr int radius = operands.radius();
  static constexpr int reductions = operands.count(Role::reduction);
  static constexpr int tallies = reductions > 0 ? reductions : 1;  // no array may be empty
  static constexpr bool sees_index = operands.sees_index();
  /// Whether its fused passes sum squares of floats in float, which can overflow or underflow where a double would not.
  static constexpr bool narrow_squares = operands.sums() > 0 && operands.writes_only_next() &&
                                         ((Os::field && !std::is_same_v<typename Os::Element, double>) || ...);

  /// A reduction's number, or a parameter's offset.
  template <int I>
  static constexpr int slot =
      At<I>::role == Role::reduction ? operands.count(Role::reduction, I) : operands.parameter_offset(I);
};

/// Everything that one call of the functor sees. Kernels often point it at local variables instead of memory, and it
/// disappears after inlining.
template <class P>
struct Cell {
  CellPointer operands[P::count];
  Index<3> index;
  std::int64_t step;
  const ParameterValues* parameters;
  Tally* tallies;
  unsigned* stray;
  CellTerms* exact = nullptr;  ///< one for each reduction, in an exact sweep
  bool narrow_squares = false;
  /// If set, x is halved for every operand on another grid, and `half_x` is this cell's x divided by 2. A CPU's
  /// compiler vectorises those reads only if it is told both.
  bool halves_x = false;
  std::int64_t half_x = 0;
  mutable bool added_narrow[P::tallies] = {};  ///< see TermSink
};

template <class T>
YOKE_FUNCTION T parameter_at(const ParameterValues& parameters, int offset) {
  T value;
  std::memcpy(&value, parameters.bytes + offset, sizeof value);
  return value;
}

/// The first child of a cell, or its parent. `origin` is index 0 of the other grid.
template <class T, bool Finer, class P>
YOKE_FUNCTION CellPointer anchor_of(void* origin, const GridMap& map, const Cell<P>& cell) {
  const auto along = [&](int axis) {
    if (axis == 2 && cell.halves_x) return Finer ? 2 * cell.index[2] : cell.half_x;
    return Finer ? cell.index[axis] << map.halved[axis] : cell.index[axis] >> map.halved[axis];
  };
  return {static_cast<T*>(origin) + along(0) * map.stride_z + along(1) * map.stride_y + along(2), map.stride_y,
          map.stride_z};
}

template <class P, int I>
YOKE_FUNCTION decltype(auto) argument(const Cell<P>& cell) {
  using O = typename P::template At<I>;
  using T = typename O::Element;
  using Parameter = typename O::Parameter;
  constexpr int slot = P::template slot<I>;
  const CellPointer& at = cell.operands[I];
  if constexpr (O::role == Role::neighbours) {
    return Parameter(at, {cell.stray, I, P::dimensions});
  } else if constexpr (O::role == Role::centre) {
    return at.read<T>();
  } else if constexpr (O::role == Role::update) {
    return *static_cast<T*>(at.data);
  } else if constexpr (O::written) {
    return Parameter(static_cast<T*>(at.data));
  } else if constexpr (is_on_other_grid(O::role)) {
    auto map = parameter_at<GridMap>(*cell.parameters, slot);
    if (cell.halves_x) map.halved[2] = 1;
    return Parameter(anchor_of<T, O::role == Role::finer>(at.data, map, cell), map, {cell.stray, I, P::dimensions});
  } else if constexpr (O::role == Role::parameter) {
    return parameter_at<T>(*cell.parameters, slot);
  } else if constexpr (O::role == Role::scalar) {
    return static_cast<T>(read_constant(static_cast<const double*>(at.data)));
  } else if constexpr (O::role == Role::profile) {
    return T(static_cast<const T*>(at.data)[cell.index[3 - P::dimensions + O::axis]]);
  } else if constexpr (O::role == Role::index) {
    return last_axes<P::dimensions>(cell.index);
  } else if constexpr (O::role == Role::step) {
    return StepNumber{cell.step};
  } else {
    return Parameter(TermSink{cell.tallies + slot, cell.exact ? cell.exact + slot : nullptr, cell.narrow_squares,
                              cell.added_narrow + slot});
  }
}

template <class P, int... I>
YOKE_FUNCTION void call(const typename P::Functor& functor, const Cell<P>& cell, std::integer_sequence<int, I...>) {
  functor(argument<P, I>(cell)...);
}

template <class P>
YOKE_FUNCTION void call(const typename P::Functor& functor, const Cell<P>& cell) {
  call(functor, cell, typename P::Sequence{});
}

/// One `Part<I>` for each operand.
template <template <int> class Part, class Sequence>
struct PerOperand;

template <template <int> class Part, int... I>
struct PerOperand<Part, std::integer_sequence<int, I...>> : Part<I>... {
  template <int J>
  YOKE_FUNCTION Part<J>& at() {
    return *this;
  }
};

}  // namespace yoke::detail
