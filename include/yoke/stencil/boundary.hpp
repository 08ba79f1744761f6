#pragma once

// What a stage finds when it reads beyond a side of the grid, for each field and each side.

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <vector>

#include <yoke/plan/domain.hpp>

namespace yoke {

/// Says what lies beyond one side of a field. A grid's Boundary, such as `periodic`, can be used as a rule too, and
/// then applies to that field alone.
class SideRule {
 public:
  enum class Kind { none, wrap, nearest, mirror, odd_mirror, fixed };

  constexpr explicit SideRule(Kind kind) : kind_(kind) {}
  [[nodiscard]] constexpr Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// The nearest cell, as on a `clamped` axis.
inline constexpr SideRule zero_flux{SideRule::Kind::nearest};
/// The mirror image of the cells inside: u[-1] is u[0], or u[1] if the field lies on the faces along that axis.
inline constexpr SideRule mirrored{SideRule::Kind::mirror};
/// The negated mirror image, so that the field is zero on the side itself.
inline constexpr SideRule odd_mirrored{SideRule::Kind::odd_mirror};

namespace detail {

template <class Value>
struct ValuedRule {
  SideRule::Kind kind;
  Value value;
};

/// A side's rule with its type erased.
struct AnySide {
  SideRule::Kind kind = SideRule::Kind::none;
  std::vector<std::byte> value;  ///< a cell, if the rule has one

  friend bool operator==(const AnySide&, const AnySide&) = default;
};

struct AnyEnds {
  AnySide low;
  AnySide high;

  friend bool operator==(const AnyEnds&, const AnyEnds&) = default;
};

/// Throws InputError for ghost cells, which only a grid can have.
SideRule::Kind kind_of(const Boundary& boundary);

}  // namespace detail

/// Every cell beyond the side holds `value`.
template <class Value>
constexpr detail::ValuedRule<Value> fixed_value(const Value& value) {
  return {SideRule::Kind::fixed, value};
}

/// Twice `value` minus the mirrored cell, so that the field equals `value` on the side itself, as on a moving wall.
template <class Value>
constexpr detail::ValuedRule<Value> odd_mirrored_about(const Value& value) {
  return {SideRule::Kind::odd_mirror, value};
}

/// The rules at both ends of one axis of a `Field<T>`: one for both, or `{low, high}`.
template <class T>
class Ends {
 public:
  template <class Rule>
  Ends(const Rule& both) : Ends(both, both) {}  // NOLINT(google-explicit-constructor)
  template <class Low, class High>
  Ends(const Low& low, const High& high) : ends_{erased(low), erased(high)} {}

  [[nodiscard]] const detail::AnyEnds& state() const { return ends_; }

 private:
  static detail::AnySide erased(const SideRule& rule) { return {rule.kind()}; }
  static detail::AnySide erased(const Boundary& boundary) { return {detail::kind_of(boundary)}; }
  template <class Value>
  static detail::AnySide erased(const detail::ValuedRule<Value>& rule) {
    static_assert(std::is_convertible_v<Value, T> && !(std::is_floating_point_v<Value> && std::is_integral_v<T>),
                  "yoke: a boundary's value must fit the field's cells");
    const T cell = static_cast<T>(rule.value);
    detail::AnySide side{rule.kind, std::vector<std::byte>(sizeof cell)};
    std::memcpy(side.value.data(), &cell, sizeof cell);
    return side;
  }

  detail::AnyEnds ends_;
};

}  // namespace yoke
