#pragma once

// A functor and the roles of its parameters, as one type that every kernel is instantiated on.

#include <array>
#include <cstddef>
#include <span>
#include <tuple>
#include <utility>

#include <yoke/core/size.hpp>
#include <yoke/stencil/detail/kernels.hpp>

namespace yoke::detail {

template <int Value>
struct Int {
  static constexpr int value = Value;
};

/// `Number` is a neighbourhood's radius or a profile's axis.
template <Role R, class ParameterType, class ElementType, int Number = 0, ReduceOp Op = ReduceOp::sum>
struct Operand {
  using Parameter = ParameterType;
  using Element = ElementType;
  static constexpr Role role = R;
  static constexpr int radius = R == Role::star || R == Role::window ? Number : 0;
  static constexpr int axis = Number;
  static constexpr ReduceOp op = Op;
  static constexpr bool field = is_field(R);
  static constexpr bool written = is_written(R);
  static constexpr OperandInfo info{R, sizeof(Element), radius, Op};
};

using Operands = std::span<const OperandInfo>;

constexpr int count_role(Operands operands, Role role) {
  int count = 0;
  for (const OperandInfo& operand : operands) count += operand.role == role ? 1 : 0;
  return count;
}

constexpr int largest_radius(Operands operands) {
  int radius = 0;
  for (const OperandInfo& operand : operands) radius = operand.radius > radius ? operand.radius : radius;
  return radius;
}

/// A reduction's number, or a parameter's offset; with `position` at the end, the parameters' total size.
constexpr int slot_of(Operands operands, std::size_t position, Role role) {
  if (role == Role::reduction) return count_role(operands.first(position), role);
  int offset = 0;
  for (const OperandInfo& operand : operands.first(position)) {
    if (operand.role == Role::parameter) offset += round_up(operand.bytes, 8);
  }
  return offset;
}

/// Which field a `next` replaces is only known at run time, but a fused kernel must be compiled for it. So the kernel
/// assumes that the `next` operands replace the fields that are read, in order, neighbourhoods before centres.
template <class... Os>
constexpr auto pair_next_with_sources() {
  constexpr std::size_t count = sizeof...(Os);
  constexpr std::array<OperandInfo, count> operands{Os::info...};
  constexpr auto same_type_as = []<class T>(std::type_identity<T>) {
    return std::array<bool, count>{std::is_same_v<T, typename Os::Element>...};
  };
  constexpr std::array<std::array<bool, count>, count> same_type{
      same_type_as(std::type_identity<typename Os::Element>{})...};

  std::array<int, count> partner{};
  partner.fill(-1);
  for (std::size_t next = 0; next < count; ++next) {
    for (const bool neighbourhood : {true, false}) {
      for (std::size_t read = 0; read < count && operands[next].role == Role::next && partner[next] < 0; ++read) {
        if (is_read_only_field(operands[read].role) && (operands[read].radius > 0) == neighbourhood &&
            same_type[next][read] && partner[read] < 0) {
          partner[next] = static_cast<int>(read);
          partner[read] = static_cast<int>(next);
        }
      }
    }
  }
  return partner;
}

template <int N, class FunctorType, class... Os>
struct Program {
  using Functor = FunctorType;
  using Sequence = std::make_integer_sequence<int, sizeof...(Os)>;
  template <int I>
  using At = std::tuple_element_t<I, std::tuple<Os...>>;
  template <int I>
  using Element = typename At<I>::Element;

  static constexpr int dimensions = N;
  static constexpr int count = sizeof...(Os);
  static constexpr std::array<OperandInfo, count> operands{Os::info...};
  static constexpr std::array<int, count> partners = pair_next_with_sources<Os...>();
  static constexpr int radius = largest_radius(operands);
  static constexpr int reductions = count_role(operands, Role::reduction);
  static constexpr int tallies = reductions > 0 ? reductions : 1;  // no array may be empty
  /// Such a functor must not be called on a cell outside its box, even to discard the result.
  static constexpr bool sees_index = count_role(operands, Role::index) + count_role(operands, Role::profile) > 0;

  template <int I>
  static constexpr int partner = partners[I];
  template <int I>
  static constexpr int slot = slot_of(operands, I, At<I>::role);
};

/// Everything that one call of the functor sees. Kernels fill it with the addresses of registers as often as of memory;
/// after inlining nothing is left of it.
template <class P>
struct Cell {
  CellPointer operands[P::count];
  Index<3> index;
  std::int64_t step;
  const ParameterValues* parameters;
  Tally* tallies;
  ExactSum* exact;
  ShapeCheck* checks;
};

template <class P, int I>
YOKE_FUNCTION decltype(auto) argument(const Cell<P>& cell) {
  using O = typename P::template At<I>;
  using T = typename O::Element;
  using Parameter = typename O::Parameter;
  const CellPointer& at = cell.operands[I];
  if constexpr (O::radius > 0) {
    return Parameter(at, cell.checks ? cell.checks + I : nullptr);
  } else if constexpr (O::role == Role::centre) {
    return at.read<T>();
  } else if constexpr (O::role == Role::update) {
    return *static_cast<T*>(at.data);
  } else if constexpr (O::written) {
    return Parameter(static_cast<T*>(at.data));
  } else if constexpr (O::role == Role::parameter) {
    T value;
    std::memcpy(&value, cell.parameters->bytes + P::template slot<I>, sizeof value);
    return value;
  } else if constexpr (O::role == Role::profile) {
    return T(static_cast<const T*>(at.data)[cell.index[3 - P::dimensions + O::axis]]);
  } else if constexpr (O::role == Role::index) {
    return last_axes<P::dimensions>(cell.index);
  } else if constexpr (O::role == Role::step) {
    return StepNumber{cell.step};
  } else {
    constexpr int slot = P::template slot<I>;
    return Parameter(cell.tallies + slot, cell.exact ? cell.exact + slot : nullptr);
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
