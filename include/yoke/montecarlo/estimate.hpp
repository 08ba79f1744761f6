#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <yoke/montecarlo/detail/moments.hpp>

namespace yoke {

/// A control variate: one of a path's values, whose true mean is known.
struct Control {
  int value = 1;
  double mean = 0;
};

/// What the paths of one problem say about its values, which are numbered from 0. Throws InputError for any other
/// number, and for a variance that is too small for the functor's `float`.
class Estimate {
 public:
  [[nodiscard]] std::int64_t paths() const { return static_cast<std::int64_t>(moments_[0]); }
  [[nodiscard]] int values() const { return values_; }

  [[nodiscard]] double mean(int value = 0) const;
  /// The standard error of the mean. Like a covariance, it is infinite while there are too few paths to estimate it.
  [[nodiscard]] double standard_error(int value = 0) const;
  /// The sample covariance of one path's values; that of their means is `paths()` times less.
  [[nodiscard]] double covariance(int first, int second) const;
  [[nodiscard]] double variance(int value = 0) const { return covariance(value, value); }

  /// Applies control variates: subtracts from each value its least-squares fit to the controls' deviations. The true
  /// means stay the same, and the variance falls. A control that is constant, or linearly dependent on earlier ones, is
  /// ignored.
  [[nodiscard]] Estimate controlled(const std::vector<Control>& controls) const;

  bool operator==(const Estimate& other) const;

 private:
  friend class MonteCarlo;
  Estimate(int values, bool sums_in_float) : values_(values), sums_in_float_(sums_in_float) {}

  void check(int value) const;
  void check_underflow(int value) const;
  [[nodiscard]] int product_index(int first, int second) const;

  int values_;
  bool sums_in_float_;
  int fitted_ = 0;  ///< the number of controls applied, each of which takes a degree of freedom
  /// Only the part for `values_` values is initialised. Clearing the rest would dominate the time to read a large
  /// batch.
  std::array<double, detail::moments_size(detail::most_path_values)> moments_;
};

}  // namespace yoke
