#pragma once

// Numbers that belong to a whole step: reductions, scalars, formulas of them, and the tests that end loops.

#include <cmath>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <yoke/io/element_type.hpp>
#include <yoke/stencil/detail/handle.hpp>
#include <yoke/stencil/inputs.hpp>

namespace yoke {

struct ReductionOptions {
  /// Rounds the sum only once, at the end, so that it has the same bits on any split. A sum that a stage or `assign`
  /// reads is always exact.
  bool exact = false;
  /// Keeps every step's value.
  bool history = false;
};

namespace detail {

/// The state of a Reduction or a DeviceScalar. Between runs its value is here; during a run it may be on the devices.
struct ScalarState : Claimable {
  ElementType type{};
  bool is_reduction = false;
  ReductionOptions options;
  bool feeds_back = false;  ///< some action reads it
  double value = 0;
  bool has_value = false;
  bool value_is_exact = true;
  std::vector<double> history;
  bool is_scratch = false;  ///< internal to a solver, and left out of checkpoints

  /// Throws InputError if the integer is too large for a double to be sure of holding it exactly.
  void check_exact(long double number) const;
  /// Throws Error if `type` is an integer type that cannot hold the number.
  void check_fits(double number) const;

  template <class T>
  [[nodiscard]] T as(double number) const {
    // A minimum or maximum over no cells is infinite, which an integer type shows as its limit.
    if (std::is_integral_v<T> && std::isinf(number))
      return number > 0 ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
    check_fits(number);
    return static_cast<T>(number);
  }
  template <class T>
  [[nodiscard]] std::vector<T> history_as() const {
    std::vector<T> values;
    values.reserve(history.size());
    for (const double number : history) values.push_back(as<T>(number));
    return values;
  }
};

enum class Operation : unsigned char {
  add,
  subtract,
  multiply,
  divide,
  negate,
  absolute,
  root,
  min,
  max,
  less,
  less_equal,
  both,
  either,
  choose,
  // The rest appear only in compiled scalar code, and never in a Formula.
  copy,
  round_to_float,
  truncate,
  total,
};

/// A leaf has no operands, and is a scalar, a parameter, or else `constant`.
struct Formula {
  Operation operation = Operation::copy;
  std::vector<std::shared_ptr<const Formula>> operands;
  std::shared_ptr<ScalarState> scalar;
  std::shared_ptr<ParameterState> parameter;
  double constant = 0;
};

template <class... Terms>
std::shared_ptr<const Formula> formula_of(Operation operation, const Terms&... terms) {
  return std::make_shared<Formula>(Formula{operation, {terms.state()...}});
}

}  // namespace detail

/// A comparison of formulas, such as `change <= 1e-12` or `root(residual) <= 1e-8 * root(initial)`.
class StopTest {
 public:
  explicit StopTest(std::shared_ptr<const detail::Formula> formula) : formula_(std::move(formula)) {}

  friend StopTest operator&&(const StopTest& a, const StopTest& b) {
    return StopTest(formula_of(detail::Operation::both, a, b));
  }
  friend StopTest operator||(const StopTest& a, const StopTest& b) {
    return StopTest(formula_of(detail::Operation::either, a, b));
  }

  [[nodiscard]] const std::shared_ptr<const detail::Formula>& state() const {
    return detail::checked(formula_, "StopTest");
  }

 private:
  std::shared_ptr<const detail::Formula> formula_;
};

/// A formula of reductions, scalars, parameters and numbers. It is worked out in double, with the values that they have
/// at the point of the step where it is used. An integer that a double would round throws InputError.
class Measure {
  using Operation = detail::Operation;

 public:
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Measure(Number number)  // NOLINT(google-explicit-constructor)
      : Measure(detail::Formula{.constant = detail::as_double(number)}) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Measure(const Parameter<Number>& parameter)  // NOLINT(google-explicit-constructor)
      : Measure(detail::Formula{.parameter = parameter.state()}) {}
  explicit Measure(std::shared_ptr<const detail::Formula> formula) : formula_(std::move(formula)) {}

  friend Measure operator+(const Measure& a, const Measure& b) { return Measure(formula_of(Operation::add, a, b)); }
  friend Measure operator-(const Measure& a, const Measure& b) {
    return Measure(formula_of(Operation::subtract, a, b));
  }
  friend Measure operator*(const Measure& a, const Measure& b) {
    return Measure(formula_of(Operation::multiply, a, b));
  }
  friend Measure operator/(const Measure& a, const Measure& b) { return Measure(formula_of(Operation::divide, a, b)); }
  friend Measure operator-(const Measure& a) { return Measure(formula_of(Operation::negate, a)); }
  friend Measure abs(const Measure& a) { return Measure(formula_of(Operation::absolute, a)); }
  friend Measure min(const Measure& a, const Measure& b) { return Measure(formula_of(Operation::min, a, b)); }
  friend Measure max(const Measure& a, const Measure& b) { return Measure(formula_of(Operation::max, a, b)); }
  /// The square root, which turns a sum of squares into a norm. The root of a negative number is 0.
  friend Measure root(const Measure& a) { return Measure(formula_of(Operation::root, a)); }

  friend StopTest operator<(const Measure& a, const Measure& b) { return StopTest(formula_of(Operation::less, a, b)); }
  friend StopTest operator<=(const Measure& a, const Measure& b) {
    return StopTest(formula_of(Operation::less_equal, a, b));
  }
  friend StopTest operator>(const Measure& a, const Measure& b) { return b < a; }
  friend StopTest operator>=(const Measure& a, const Measure& b) { return b <= a; }

  [[nodiscard]] const std::shared_ptr<const detail::Formula>& state() const {
    return detail::checked(formula_, "Reduction, DeviceScalar or formula");
  }

 protected:
  Measure(ElementType type, bool is_reduction, ReductionOptions options)
      : Measure(detail::Formula{
            .scalar = std::make_shared<detail::ScalarState>(detail::ScalarState{{}, type, is_reduction, options})}) {}
  [[nodiscard]] detail::ScalarState& scalar() const { return *state()->scalar; }

 private:
  explicit Measure(detail::Formula leaf) : formula_(std::make_shared<detail::Formula>(std::move(leaf))) {}

  std::shared_ptr<const detail::Formula> formula_;
};

/// `passed` if the test passes, and else `failed`: `where(rr > 0, rr / pq, 0)`.
inline Measure where(const StopTest& test, const Measure& passed, const Measure& failed) {
  return Measure(formula_of(detail::Operation::choose, test, passed, failed));
}

/// A sum, minimum, maximum or count over cells; the functor's parameter says which. Every rank sees the same value. It
/// is carried in a double, so a run throws if an integer reaches 2^53. Copies name the same reduction.
template <class T>
class Reduction : public Measure {
  static_assert(std::is_arithmetic_v<T>, "yoke: a Reduction holds a number");

 public:
  explicit Reduction(ReductionOptions options = {}) : Measure(element_type_of<T>(), true, options) {}

  /// The value from the latest step. Throws Error if T is an integer type that cannot hold it.
  [[nodiscard]] T value() const { return scalar().template as<T>(scalar().value); }
  /// The value from every step. Empty unless `ReductionOptions::history` is set.
  [[nodiscard]] std::vector<T> history() const { return scalar().template history_as<T>(); }
};

struct ScalarOptions {
  /// Keeps the value that each step ends with.
  bool history = false;
};

/// A number that a step itself changes, with `assign`, such as a time step. Copies name the same scalar.
template <class T>
class DeviceScalar : public Measure {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(double), "yoke: a DeviceScalar holds a number");

 public:
  explicit DeviceScalar(T value = {}, ScalarOptions options = {})
      : Measure(element_type_of<T>(), false, {.history = options.history}) {
    set(value);
  }

  /// Call this only between runs. Throws InputError for an integer of magnitude 2^53 or more.
  void set(T value) const {
    scalar().require_idle("a DeviceScalar");
    if constexpr (std::is_integral_v<T>) scalar().check_exact(value);
    scalar().value = static_cast<double>(value);
    scalar().has_value = true;
  }
  [[nodiscard]] T value() const { return scalar().template as<T>(scalar().value); }
  [[nodiscard]] std::vector<T> history() const { return scalar().template history_as<T>(); }
};

}  // namespace yoke
