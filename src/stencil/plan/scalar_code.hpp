#pragma once

// Arithmetic on a step's scalars, as three-address code over registers that hold doubles. The host and every device run
// the same code and get the same bits.

#include <optional>
#include <span>
#include <vector>

#include <yoke/stencil/detail/device/tally.hpp>
#include <yoke/stencil/reduction.hpp>

namespace yoke::detail {

/// A double holds every integer below this exactly.
inline constexpr double exact_integers = 0x1p53;

/// The half-open range of an integer type's values.
struct IntegerRange {
  double first = 0;
  double end = 0;
};

/// Nothing unless the type is an integer or bool.
std::optional<IntegerRange> range_of(ElementType type);

struct ScalarOp {
  Operation operation = Operation::copy;
  ReduceOp reduce = ReduceOp::sum;  ///< of a total
  bool integer = false;             ///< the result must pass `integer_error_of`
  bool finite = false;              ///< a comparison gives NaN for an infinite operand, as it always does for NaN
  /// Whether it belongs to the same wave as the previous op. The ops of a wave are independent of each other.
  bool joins_wave = false;
  int target = 0;
  int a = 0;  ///< for a total, the reduction's number
  int b = 0;
  int c = 0;

  friend bool operator==(const ScalarOp&, const ScalarOp&) = default;
};

using ScalarCode = std::vector<ScalarOp>;

/// Evaluates one op. A test gives 1, 0, or NaN if it cannot be decided. Every operation propagates NaN, except from the
/// branch that `choose` does not take.
YOKE_FUNCTION double apply(const ScalarOp& op, double a, double b, double c) {
  const auto compare = [&](bool passes) {
    const bool decided = op.finite ? std::fabs(a) < infinity() && std::fabs(b) < infinity() : a <= b || a > b;
    return !decided ? not_a_number() : passes ? 1.0 : 0.0;
  };
  switch (op.operation) {
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / b;
    case Operation::negate:
      return -a;
    case Operation::absolute:
      return std::fabs(a);
    case Operation::root:
      return a < 0 ? 0 * -a : std::sqrt(a);
    case Operation::min:
    case Operation::both:
      return combine(ReduceOp::min, a, b);
    case Operation::max:
    case Operation::either:
      return combine(ReduceOp::max, a, b);
    case Operation::less:
      return compare(a < b);
    case Operation::less_equal:
      return compare(a <= b);
    case Operation::choose:
      return a == 1 ? b : a == 0 ? c : a;
    case Operation::round_to_float:
      return static_cast<float>(a);
    case Operation::truncate:
      return std::trunc(a);
    default:
      return a;
  }
}

/// Why a result cannot stand for an integer.
enum class IntegerError : int { none, rounded, nan, fraction, out_of_range };

/// Checks the result of an op that is marked `integer`. Unless the op is a total, `b` and `c` are the ends of an
/// IntegerRange.
YOKE_FUNCTION IntegerError integer_error_of(const ScalarOp& op, double result, double b, double c) {
  if (op.operation == Operation::total) {
    if (result == identity(op.reduce)) return IntegerError::none;
  } else {
    if (!(std::fabs(result) <= infinity())) return IntegerError::nan;
    if (result < b || result >= c) return IntegerError::out_of_range;
    if (result != std::trunc(result)) return IntegerError::fraction;
  }
  return std::fabs(result) < exact_integers ? IntegerError::none : IntegerError::rounded;
}

/// Whether code that has no totals reads that register.
bool reads(const ScalarCode& code, int source);

/// The same ops, reordered into as few waves as their registers allow. A GPU runs a wave's ops side by side. A
/// formula's last op stays last, since all the others feed it.
ScalarCode in_waves(const ScalarCode& code);

/// Runs code that has no totals, and returns its last result.
double evaluate(const ScalarCode& code, std::span<double> registers);

/// Whether a test could pass, or be undecided, with each register anywhere within its error of its value.
bool might_pass(const ScalarCode& test, std::span<const double> registers, std::span<const double> errors);

/// How far an evaluated test is from passing, on a scale that tends to fall linearly as an iteration converges. It is
/// the logarithm of the ratio of the two sides of the first comparison if both are positive, and otherwise their
/// difference.
double distance_to_pass(const ScalarCode& test, std::span<const double> registers);

/// The operand that left an evaluated test undecided.
double undecided_value(const ScalarCode& test, std::span<const double> registers);

}  // namespace yoke::detail
