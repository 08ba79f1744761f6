#pragma once

// What a functor can read besides fields. It takes each as a plain value.

#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <yoke/stencil/detail/handle.hpp>
#include <yoke/stencil/grid.hpp>

namespace yoke {

namespace detail {

/// Throws InputError if a double would round it.
double exact_double(long double integer);

/// Converts a number to the double that formulas compute with.
template <class T>
double as_double(T number) {
  if constexpr (std::is_integral_v<T>)
    return exact_double(number);
  else
    return static_cast<double>(number);
}

struct ParameterState : Claimable {
  std::span<std::byte> bytes;
  double (*as_number)(const ParameterState& self) = nullptr;
  /// Whether checkpoints hold it. They leave out constants and pointers, which it would be wrong to restore.
  bool is_saved = true;
};

template <class T>
struct TypedParameter : ParameterState {
  explicit TypedParameter(const T& initial) : value(initial) {
    bytes = std::as_writable_bytes(std::span(&value, 1));
    is_saved = !std::is_pointer_v<T>;
    if constexpr (std::is_arithmetic_v<T>) {
      as_number = [](const ParameterState& self) { return as_double(static_cast<const TypedParameter&>(self).value); };
    }
  }

  T value;
};

struct ProfileState;
std::shared_ptr<ProfileState> make_profile(const AnyGrid& grid, int axis, std::size_t element_bytes,
                                           std::span<const std::byte> values);
}  // namespace detail

/// A value that the host may change between runs of a step. Copies name the same parameter.
template <class T>
class Parameter {
  static_assert(std::is_trivially_copyable_v<T>, "yoke: a Parameter must be trivially copyable");

 public:
  explicit Parameter(const T& value = {}) : state_(std::make_shared<detail::TypedParameter<T>>(value)) {}

  /// Throws InputError during a run whose step or stopping test uses it.
  void set(const T& value) const {
    state()->require_idle("a Parameter");
    state_->value = value;
  }
  [[nodiscard]] const T& value() const { return state()->value; }
  [[nodiscard]] const std::shared_ptr<detail::TypedParameter<T>>& state() const {
    return detail::checked(state_, "Parameter");
  }

 private:
  std::shared_ptr<detail::TypedParameter<T>> state_;
};

/// A read-only coefficient that varies along one axis only, such as a damping profile or a stretched spacing.
template <class T, int Axis>
class Profile {
  static_assert(std::is_trivially_copyable_v<T>, "yoke: a Profile's values must be trivially copyable");

 public:
  /// One value for each cell of the axis, from its first ghost to its last.
  Profile(const AnyGrid& grid, std::span<const T> values)
      : state_(detail::make_profile(grid, Axis, sizeof(T), std::as_bytes(values))) {}

  [[nodiscard]] const std::shared_ptr<detail::ProfileState>& state() const {
    return detail::checked(state_, "Profile");
  }

 private:
  std::shared_ptr<detail::ProfileState> state_;
};

}  // namespace yoke
