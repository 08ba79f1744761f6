#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

namespace yoke {

struct ReductionOptions {
  /// Sums without rounding, so that the value has the same bits on any split. It is slower, and turns fusing off.
  bool exact = false;
  /// Keeps every step's value.
  bool history = false;
};

namespace detail {
struct ReductionState {
  ReductionOptions options;
  double value = 0;
  std::vector<double> history;
};
}  // namespace detail

/// A test of a reduction against a threshold, such as `change <= 1e-12` or `root(change) <= 1e-6`.
struct StopTest {
  std::shared_ptr<detail::ReductionState> reduction;
  std::function<bool(double)> passes;  ///< true on one side of a threshold
};

/// A reduction, or its square root, about to be compared.
class Measure {
 public:
  friend StopTest operator<=(const Measure& measure, double limit) { return measure.test(std::less_equal{}, limit); }
  friend StopTest operator<(const Measure& measure, double limit) { return measure.test(std::less{}, limit); }
  friend StopTest operator>=(const Measure& measure, double limit) { return measure.test(std::greater_equal{}, limit); }
  friend StopTest operator>(const Measure& measure, double limit) { return measure.test(std::greater{}, limit); }

  /// The square root, which makes a sum of squares a norm.
  friend Measure root(Measure measure) {
    ++measure.roots_;
    return measure;
  }

  [[nodiscard]] const std::shared_ptr<detail::ReductionState>& state() const { return state_; }

 protected:
  explicit Measure(ReductionOptions options) : state_(std::make_shared<detail::ReductionState>()) {
    state_->options = options;
  }

 private:
  template <class Compare>
  [[nodiscard]] StopTest test(Compare compare, double limit) const {
    return {state_, [compare, limit, roots = roots_](double value) {
              for (int taken = 0; taken < roots; ++taken) value = std::sqrt(std::fmax(value, 0.0));
              return compare(value, limit);
            }};
  }

  std::shared_ptr<detail::ReductionState> state_;
  int roots_ = 0;
};

/// A sum, minimum, maximum or count over the cells of each step; the functor's parameter says which. Every rank sees
/// the same value. It is carried in a double, so integers are exact up to 2^53. Copies name the same reduction.
template <class T>
class Reduction : public Measure {
  static_assert(std::is_arithmetic_v<T>, "yoke: a Reduction holds a number");

 public:
  explicit Reduction(ReductionOptions options = {}) : Measure(options) {}

  /// That of the latest step.
  [[nodiscard]] T value() const { return static_cast<T>(state()->value); }
  /// Empty unless the options ask for it.
  [[nodiscard]] std::vector<T> history() const { return {state()->history.begin(), state()->history.end()}; }
};

}  // namespace yoke
