#pragma once

// What a functor can read besides fields. It takes each as a plain value.

#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <yoke/stencil/grid.hpp>

namespace yoke {

namespace detail {
struct ProfileState;
std::shared_ptr<ProfileState> make_profile(const AnyGrid& grid, int axis, std::size_t element_bytes,
                                           std::span<const std::byte> values);
}  // namespace detail

/// A value that may change between runs of a step, such as a time step. Copies name the same parameter.
template <class T>
class Parameter {
  static_assert(std::is_trivially_copyable_v<T>, "yoke: a Parameter must be trivially copyable");

 public:
  explicit Parameter(const T& value = {}) : value_(std::make_shared<T>(value)) {}

  void set(const T& value) const { *value_ = value; }
  [[nodiscard]] const T& value() const { return *value_; }
  [[nodiscard]] std::shared_ptr<const void> state() const { return value_; }

 private:
  std::shared_ptr<T> value_;
};

/// A read-only coefficient that varies along one axis only, such as a damping profile or a stretched spacing.
template <class T, int Axis>
class Profile {
  static_assert(std::is_trivially_copyable_v<T>, "yoke: a Profile's values must be trivially copyable");

 public:
  /// One value for each cell of the axis, from its first ghost to its last.
  Profile(const AnyGrid& grid, std::span<const T> values)
      : state_(detail::make_profile(grid, Axis, sizeof(T), std::as_bytes(values))) {}

  [[nodiscard]] const std::shared_ptr<detail::ProfileState>& state() const { return state_; }

 private:
  std::shared_ptr<detail::ProfileState> state_;
};

}  // namespace yoke
