#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/montecarlo/estimate.hpp>

namespace yoke {
namespace {

[[noreturn, gnu::noinline]] void refuse(int value, int values) {
  throw InputError(
      fmt::format("there is no value {}: this path's values are numbered from 0 to {}", value, values - 1));
}

}  // namespace

void Estimate::check(int value) const {
  if (value < 0 || value >= values_) refuse(value, values_);
}

void Estimate::check_underflow(int value) const {
  const double squares = std::abs(moments_[product_index(value, value)]);
  if (!sums_in_float_ || squares == 0 || squares >= moments_[0] * std::numeric_limits<float>::min()) return;
  throw InputError(fmt::format(
      "value {} varies by less than 1e-19, whose square a float cannot hold; scale it up, or return double", value));
}

bool Estimate::operator==(const Estimate& other) const {
  return values_ == other.values_ && fitted_ == other.fitted_ &&
         std::equal(moments_.data(), moments_.data() + detail::moments_size(values_), other.moments_.data());
}

int Estimate::product_index(int first, int second) const {
  check(first);
  check(second);
  return 1 + values_ + detail::pair_index(std::max(first, second), std::min(first, second));
}

double Estimate::mean(int value) const {
  check(value);
  return moments_[1 + value];
}

double Estimate::covariance(int first, int second) const {
  check_underflow(first);
  check_underflow(second);
  const double product = moments_[product_index(first, second)];
  const double freedom = moments_[0] - 1 - fitted_;
  if (freedom < 1) return std::numeric_limits<double>::infinity();
  return (first == second ? std::max(product, 0.0) : product) / freedom;  // rounding can take a square below zero
}

double Estimate::standard_error(int value) const { return std::sqrt(variance(value) / moments_[0]); }

Estimate Estimate::controlled(const std::vector<Control>& controls) const {
  // If earlier controls leave less than this fraction of a control's variance, the rest may be just rounding in float
  // sums.
  constexpr double least_share = 1e-6;

  // Gaussian elimination: each control is taken out of all values, the later controls among them.
  Estimate result = *this;
  for (const auto& [control, known_mean] : controls) {
    check_underflow(control);
    const int square = product_index(control, control);
    if (!std::isfinite(known_mean)) throw InputError(fmt::format("the mean of control {} is not finite", control));
    const Estimate before = result;
    if (before.moments_[square] <= least_share * moments_[square]) continue;
    for (int i = 0; i < values_; ++i) {
      const double slope = before.moments_[product_index(i, control)] / before.moments_[square];
      result.moments_[1 + i] -= slope * (before.mean(control) - known_mean);
      for (int j = 0; j <= i; ++j) {
        result.moments_[product_index(i, j)] -= slope * before.moments_[product_index(j, control)];
      }
    }
    ++result.fitted_;
  }
  return result;
}

}  // namespace yoke
