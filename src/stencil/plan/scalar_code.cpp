#include <algorithm>
#include <cmath>
#include <map>

#include "stencil/plan/scalar_code.hpp"

namespace yoke::detail {
namespace {

struct Interval {
  double low;
  double high;

  [[nodiscard]] bool holds_zero() const { return low <= 0 && high >= 0; }
  void include(double value) { *this = {combine(ReduceOp::min, low, value), combine(ReduceOp::max, high, value)}; }
};

/// Away from zero every operation is monotonic in each operand, rounding included, so its extremes are at the corners.
Interval bound(const ScalarOp& op, const Interval& a, const Interval& b, const Interval& c) {
  if (op.operation == Operation::divide && b.holds_zero()) return {not_a_number(), not_a_number()};
  Interval result{infinity(), -infinity()};
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low, b.high}) {
      for (const double z : {c.low, c.high}) result.include(apply(op, x, y, z));
    }
  }
  if (op.operation == Operation::absolute && a.holds_zero()) result.include(0);
  return result;
}

bool compares(const ScalarOp& op) { return op.operation == Operation::less || op.operation == Operation::less_equal; }

}  // namespace

std::optional<IntegerRange> range_of(ElementType type) {
  const double count = std::ldexp(1.0, static_cast<int>(8 * type.size));
  if (type.kind == ElementType::Kind::signed_integer) return IntegerRange{-count / 2, count / 2};
  if (type.kind == ElementType::Kind::unsigned_integer) return IntegerRange{0, count};
  if (type.kind == ElementType::Kind::boolean) return IntegerRange{0, 2};
  return std::nullopt;
}

bool reads(const ScalarCode& code, int source) {
  return std::ranges::any_of(code,
                             [&](const ScalarOp& op) { return op.a == source || op.b == source || op.c == source; });
}

ScalarCode in_waves(const ScalarCode& code) {
  // For each register, the first wave in which it may be read, or written.
  std::map<int, std::size_t> readable;
  std::map<int, std::size_t> writable;
  std::vector<ScalarCode> waves;
  for (ScalarOp op : code) {
    const std::vector sources = op.operation == Operation::total ? std::vector<int>{} : std::vector{op.a, op.b, op.c};
    std::size_t wave = writable[op.target];
    for (const int source : sources) wave = std::max(wave, readable[source]);
    for (const int source : sources) writable[source] = std::max(writable[source], wave + 1);
    readable[op.target] = writable[op.target] = wave + 1;
    if (wave == waves.size()) waves.emplace_back();
    op.joins_wave = !waves[wave].empty();
    waves[wave].push_back(op);
  }
  ScalarCode ordered;
  for (const ScalarCode& wave : waves) ordered.insert(ordered.end(), wave.begin(), wave.end());
  return ordered;
}

double evaluate(const ScalarCode& code, std::span<double> registers) {
  for (const ScalarOp& op : code) registers[op.target] = apply(op, registers[op.a], registers[op.b], registers[op.c]);
  return registers[code.back().target];
}

bool might_pass(const ScalarCode& test, std::span<const double> registers, std::span<const double> errors) {
  std::vector<Interval> ranges(registers.size());
  std::ranges::transform(registers, errors, ranges.begin(),
                         [](double value, double error) { return Interval{value - error, value + error}; });
  for (const ScalarOp& op : test) ranges[op.target] = bound(op, ranges[op.a], ranges[op.b], ranges[op.c]);
  return ranges[test.back().target].high != 0;
}

double distance_to_pass(const ScalarCode& test, std::span<const double> registers) {
  const ScalarOp& first = *std::ranges::find_if(test, compares);
  const double lesser = registers[first.a];
  const double greater = registers[first.b];
  return lesser > 0 && greater > 0 ? std::log(lesser / greater) : lesser - greater;
}

double undecided_value(const ScalarCode& test, std::span<const double> registers) {
  for (const ScalarOp& op : test) {
    if (compares(op) && std::isnan(registers[op.target]))
      return std::isfinite(registers[op.a]) ? registers[op.b] : registers[op.a];
  }
  return not_a_number();
}

}  // namespace yoke::detail
