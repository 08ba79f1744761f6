#pragma once

// Matches a functor's parameters with the arguments of `stage`, and says plainly when they do not match.

#include <tuple>
#include <type_traits>

#include <yoke/stencil/action.hpp>
#include <yoke/stencil/detail/program.hpp>

namespace yoke::detail {

template <class T>
struct Next {
  Field<T> field;
};

/// Stands for the argument of a parameter that takes none.
template <int N>
struct Implicit {};

template <class Parameter, class Argument>
struct Bind {
  using Type = void;
};
template <class T, int Radius, bool Corners>
struct Bind<Neighbours<T, Radius, Corners>, Field<T>> {
  using Type = Operand<Corners ? Role::window : Role::star, Neighbours<T, Radius, Corners>, T, Radius>;
};
template <class T>
struct Bind<T, Field<T>> {
  using Type = Operand<Role::centre, T, T>;
};
template <class T>
struct Bind<T&, Field<T>> {
  using Type = Operand<Role::update, T&, T>;
};
template <class T>
struct Bind<Out<T>, Field<T>> {
  using Type = Operand<Role::out, Out<T>, T>;
};
template <class T>
struct Bind<Out<T>, Next<T>> {
  using Type = Operand<Role::next, Out<T>, T>;
};
template <class T>
struct Bind<T, Parameter<T>> {
  using Type = Operand<Role::parameter, T, T>;
};
template <class T, int Axis>
struct Bind<T, Profile<T, Axis>> {
  using Type = Operand<Role::profile, T, T, Axis>;
};
template <class T>
struct Bind<Sum<T>, Reduction<T>> {
  using Type = Operand<Role::reduction, Sum<T>, T, 0, ReduceOp::sum>;
};
template <class T, ReduceOp Op>
struct Bind<Extreme<T, Op>, Reduction<T>> {
  using Type = Operand<Role::reduction, Extreme<T, Op>, T, 0, Op>;
};
template <>
struct Bind<Count, Reduction<std::int64_t>> {
  using Type = Operand<Role::reduction, Count, std::int64_t, 0, ReduceOp::count>;
};
template <int N>
struct Bind<Index<N>, Implicit<N>> {
  using Type = Operand<Role::index, Index<N>, Index<N>>;
};
template <int N>
struct Bind<StepNumber, Implicit<N>> {
  using Type = Operand<Role::step, StepNumber, StepNumber>;
};

template <class Parameter>
inline constexpr bool is_implicit = std::is_same_v<Parameter, StepNumber>;
template <int N>
inline constexpr bool is_implicit<Index<N>> = true;

/// A const reference reads as a value does. Only `T&` means more.
template <class Parameter>
using Declared =
    std::conditional_t<std::is_const_v<std::remove_reference_t<Parameter>>, std::remove_cvref_t<Parameter>, Parameter>;

template <class Functor, class... Parameters>
std::type_identity<std::tuple<Declared<Parameters>...>> parameters_of(void (Functor::*)(Parameters...) const);

template <class Functor>
concept HasPlainCallOperator = requires { parameters_of(&Functor::operator()); };

/// Instantiated so that the compiler's message shows the pair that does not match.
template <class Parameter, class Argument>
constexpr bool matches() {
  constexpr bool bound = !std::is_void_v<typename Bind<Parameter, Argument>::Type>;
  static_assert(bound || !is_implicit<Parameter>, "yoke: the functor's Index<N> must have the box's dimensions");
  static_assert(bound || is_implicit<Parameter>,
                "yoke: a functor's parameter does not fit its argument, or their element types differ. Field<T> fits "
                "Star, Window, T, T& and Out<T>; next(field) fits Out<T>; Reduction<T> fits Sum, Min, Max and Count; "
                "Parameter<T> and Profile<T> fit T");
  return bound;
}

template <int N, class Parameters, class Arguments,
          class Sequence = std::make_index_sequence<std::tuple_size_v<Parameters>>>
struct Signature;

template <int N, class... Parameters, class... Arguments, std::size_t... I>
struct Signature<N, std::tuple<Parameters...>, std::tuple<Arguments...>, std::index_sequence<I...>> {
  static constexpr std::size_t arguments_wanted = ((is_implicit<Parameters> ? 0 : 1) + ... + 0);

  /// The position of parameter J's argument; one past the last, where an Implicit stands, if it takes none.
  template <std::size_t J>
  static constexpr std::size_t position =
      ((I == J && is_implicit<Parameters>) || ...) ? sizeof...(Arguments)
                                                   : ((I < J && !is_implicit<Parameters> ? 1 : 0) + ... + 0);
  template <std::size_t J>
  using Argument = std::tuple_element_t<position<J>, std::tuple<Arguments..., Implicit<N>>>;

  static constexpr bool all_match() { return (matches<Parameters, Argument<I>>() && ...); }

  template <class Functor>
  static auto program() {
    return std::type_identity<Program<N, Functor, typename Bind<Parameters, Argument<I>>::Type...>>{};
  }

  static std::vector<Binding> in_parameter_order(const std::vector<Binding>& arguments) {
    return {(is_implicit<Parameters> ? Binding{} : arguments[position<I>])...};
  }
};

inline Binding binding_of(const AnyField& field) { return {.field = field.state()}; }
inline Binding binding_of(const Measure& reduction) { return {.reduction = reduction.state()}; }
template <class T>
Binding binding_of(const Next<T>& next) {
  return {.field = next.field.state()};
}
template <class T>
Binding binding_of(const Parameter<T>& parameter) {
  return {.parameter = parameter.state()};
}
template <class T, int Axis>
Binding binding_of(const Profile<T, Axis>& profile) {
  return {.profile = profile.state()};
}

}  // namespace yoke::detail
