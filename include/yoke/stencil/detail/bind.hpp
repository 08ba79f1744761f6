#pragma once

// Matches a functor's parameters with the arguments of `stage`, and says plainly when they do not match.

#include <concepts>
#include <tuple>
#include <type_traits>

#include <yoke/stencil/action.hpp>
#include <yoke/stencil/detail/device/program.hpp>

namespace yoke::detail {

template <class T>
struct Next {
  Field<T> field;
};

/// Stands for the argument of a parameter that takes none.
template <int N>
struct Implicit {};

template <class T>
concept Number = std::is_arithmetic_v<T>;

template <class Parameter, class Argument>
struct Bind {
  using Type = void;
};
template <class T, class Form>
struct Bind<Neighbours<T, Form>, Field<T>> {
  using Type = Operand<Role::neighbours, Neighbours<T, Form>, T, Form>;
};
template <class T, int Radius>
struct Bind<Finer<T, Radius>, Field<T>> {
  using Type = Operand<Role::finer, Finer<T, Radius>, T, AllAxes<Radius, true>>;
};
template <class T, int Radius>
struct Bind<Coarser<T, Radius>, Field<T>> {
  using Type = Operand<Role::coarser, Coarser<T, Radius>, T, AllAxes<Radius, true>>;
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
template <Number T, Number Given>
  requires(std::is_floating_point_v<T> || std::is_integral_v<Given>)
struct Bind<T, Given> {
  using Type = Operand<Role::parameter, T, T>;
};
template <Number T, std::derived_from<Measure> Given>
struct Bind<T, Given> {
  using Type = Operand<Role::scalar, T, T>;
};
template <class T, int Axis>
struct Bind<T, Profile<T, Axis>> {
  using Type = Operand<Role::profile, T, T, AllAxes<0, false>, Axis>;
};

template <class Parameter, class T, ReduceOp Op>
using ReductionOperand = Operand<Role::reduction, Parameter, T, AllAxes<0, false>, static_cast<int>(Op)>;

template <class T>
struct Bind<Sum<T>, Reduction<T>> {
  using Type = ReductionOperand<Sum<T>, T, ReduceOp::sum>;
};
template <class T, ReduceOp Op>
struct Bind<Extreme<T, Op>, Reduction<T>> {
  using Type = ReductionOperand<Extreme<T, Op>, T, Op>;
};
template <>
struct Bind<Count, Reduction<std::int64_t>> {
  using Type = ReductionOperand<Count, std::int64_t, ReduceOp::count>;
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

/// A const reference parameter is treated like a value. Only `T&` differs: it updates the cell in place.
template <class Parameter>
using Declared =
    std::conditional_t<std::is_const_v<std::remove_reference_t<Parameter>>, std::remove_cvref_t<Parameter>, Parameter>;

template <class Functor, class... Parameters>
std::type_identity<std::tuple<Declared<Parameters>...>> parameters_of(void (Functor::*)(Parameters...) const);

template <class Functor>
concept HasPlainCallOperator = requires { parameters_of(&Functor::operator()); };

constexpr bool is_sound(const Shape& shape) {
  bool sound = shape.radius() >= 1 && shape.radius() <= max_radius;
  int axes_without_centre = 0;
  int axes_read = 0;
  for (int axis = 0; axis < 3; ++axis) {
    sound = sound && shape.low[axis] <= shape.high[axis];
    axes_without_centre += shape.low[axis] > 0 || shape.high[axis] < 0 ? 1 : 0;
    axes_read += shape.low[axis] != 0 || shape.high[axis] != 0 ? 1 : 0;
  }
  return sound && (shape.corners || axes_read == 1 || axes_without_centre == 0);
}

template <int N, class Parameter>
struct ShapeFits : std::true_type {};
template <int N, class T, class Form>
struct ShapeFits<N, Neighbours<T, Form>> : std::bool_constant<Form::fits(N) && is_sound(shape_of<Form>(N))> {
  static_assert(Form::fits(N), "yoke: an Along needs an axis of the box, and a StarOf or WindowOf Offsets for each");
  static_assert(!Form::fits(N) || is_sound(shape_of<Form>(N)),
                "yoke: a shape has a radius from 1 to 8, its offsets rise, and a StarOf's include 0; to read only the "
                "centre, take the value itself");
};

/// The template parameters are named for the user, who sees them in the compiler's error message. Arguments count from
/// 1, after the functor.
template <int argument_position, class parameter_type, class argument_type>  // NOLINT(readability-identifier-naming)
constexpr bool argument_fits_parameter() {
  constexpr bool bound = !std::is_void_v<typename Bind<parameter_type, argument_type>::Type>;
  static_assert(bound || !is_implicit<parameter_type>, "yoke: the functor's Index<N> must have the box's dimensions");
  static_assert(bound || is_implicit<parameter_type>,
                "yoke: a functor's parameter does not fit its argument, or their element types differ; see "
                "argument_position, parameter_type and argument_type in this message. Field<T> fits Star, Window, "
                "Along, Finer, Coarser, T, T& and Out<T>; next(field) fits Out<T>; Reduction<T> fits Sum, Min, Max and "
                "Count; Parameter<T> and Profile<T> fit T; a number or a formula fits a number");
  return bound;
}

template <class Parameter>
Binding binding_of(const AnyField& field) {
  return {.field = field.state()};
}
template <class Parameter, std::derived_from<Measure> Given>
Binding binding_of(const Given& measure) {
  Binding binding{.formula = measure.state()};
  if constexpr (Number<Parameter>) {
    mark_fed_back(*binding.formula);
    binding.read_as = element_type_of<Parameter>();
  }
  return binding;
}
template <class Parameter, class T>
Binding binding_of(const Next<T>& next) {
  return {.field = next.field.state()};
}
template <class, class T>
Binding binding_of(const Parameter<T>& parameter) {
  return {.parameter = parameter.state()};
}
template <class T, Number Given>
Binding binding_of(Given number) {
  check_argument(number, element_type_of<T>());
  Binding binding{.parameter = Parameter<T>(static_cast<T>(number)).state()};
  binding.parameter->is_saved = false;
  return binding;
}
template <class Parameter, class T, int Axis>
Binding binding_of(const Profile<T, Axis>& profile) {
  return {.profile = profile.state()};
}
template <class Parameter, int N>
Binding binding_of(Implicit<N> /*nothing*/) {
  return {};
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

  static constexpr bool all_match() {
    return (ShapeFits<N, Parameters>::value && ...) &&
           (argument_fits_parameter<position<I> + 1, Parameters, Argument<I>>() && ...);
  }

  template <class Functor>
  static auto program() {
    return std::type_identity<Program<N, Functor, typename Bind<Parameters, Argument<I>>::Type...>>{};
  }

  static std::vector<Binding> bindings(const Arguments&... arguments) {
    const Implicit<N> nothing;
    const std::tuple<const Arguments&..., const Implicit<N>&> all(arguments..., nothing);
    return {binding_of<Parameters>(std::get<position<I>>(all))...};
  }
};

}  // namespace yoke::detail
