#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "stencil/bound_step.hpp"

namespace yoke::detail {
namespace {

/// Whether the number is within the range of an integer type. Always true for other types.
bool holds(ElementType type, long double number) {
  const std::optional<IntegerRange> range = range_of(type);
  return !range || (number >= range->first && number < range->end);
}

}  // namespace

void mark_fed_back(const Formula& formula) {  // NOLINT(misc-no-recursion): a formula is a tree
  if (formula.scalar) formula.scalar->feeds_back = true;
  for (const auto& operand : formula.operands) mark_fed_back(*operand);
}

void check_argument(long double number, ElementType type) {
  const bool overflows =
      type.kind == ElementType::Kind::floating && std::isfinite(number) &&
      (type.size == sizeof(float) ? std::isinf(static_cast<float>(number)) : std::isinf(static_cast<double>(number)));
  if (!overflows && holds(type, number)) return;
  throw InputError(fmt::format("a stage was given {}, which its parameter of {} cannot hold", number, to_string(type)));
}

double exact_double(long double integer) {
  const auto rounded = static_cast<double>(integer);
  if (rounded == integer) return rounded;
  throw InputError(fmt::format("a formula is worked out in double, which would round the integer {:.0f}", integer));
}

void ScalarState::check_exact(long double number) const {
  if (std::abs(number) >= exact_integers)
    throw InputError(
        fmt::format("a DeviceScalar of {} holds integers below 2^53, not {:.0f}", to_string(type), number));
}

void ScalarState::check_fits(double number) const {
  if (holds(type, number)) return;
  throw Error(fmt::format("a {} of {} cannot hold its value, {}; give it a wider type",
                          is_reduction ? "Reduction" : "DeviceScalar", to_string(type), number));
}

int Registers::add(Register added) {
  push_back(std::move(added));
  return static_cast<int>(size()) - 1;
}

int Registers::of(const std::shared_ptr<ScalarState>& scalar) {
  const auto found = std::ranges::find(*this, scalar, &Register::scalar);
  return found != end() ? static_cast<int>(found - begin()) : add({.scalar = scalar});
}

int Registers::compile(const Formula& formula, ScalarCode& code, bool is_test) {  // NOLINT(misc-no-recursion)
  if (formula.scalar) {
    const int number = of(formula.scalar);
    at(number).is_input = at(number).is_input || !at(number).is_changed;
    return number;
  }
  if (formula.operands.empty()) return add({.parameter = formula.parameter, .constant = formula.constant});

  std::array<int, 3> operands{};
  for (std::size_t position = 0; position < formula.operands.size(); ++position) {
    const bool takes_tests = formula.operation == Operation::both || formula.operation == Operation::either;
    operands.at(position) = compile(*formula.operands[position], code, is_test && takes_tests);
  }
  if (is_test && (formula.operation == Operation::less || formula.operation == Operation::less_equal)) {
    for (const int side : {operands[0], operands[1]}) {
      // An infinite constant is a deliberate limit, so it is clamped to keep the test decidable.
      constexpr double largest = std::numeric_limits<double>::max();
      at(side).constant = std::clamp(at(side).constant, -largest, largest);
    }
  }
  code.push_back({.operation = formula.operation,
                  .finite = is_test,
                  .target = add(),
                  .a = operands[0],
                  .b = operands[1],
                  .c = operands[2]});
  return code.back().target;
}

std::vector<double> Registers::values() const {
  std::vector<double> values;
  for (const Register& source : *this) {
    values.push_back(source.scalar      ? source.scalar->value
                     : source.parameter ? source.parameter->as_number(*source.parameter)
                                        : source.constant);
    if (!source.is_input) continue;
    if (!source.scalar->has_value) throw InputError("a formula reads a Reduction that no step has fed yet");
    if (!source.scalar->value_is_exact) {
      throw InputError(
          "a formula reads a sum that an earlier run did not take exactly, so the result would depend on the split; "
          "make "
          "that Reduction with {.exact = true}");
    }
  }
  return values;
}

}  // namespace yoke::detail
