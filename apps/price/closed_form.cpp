#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "price/option.hpp"

namespace yoke::apps {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The probability that a standard normal exceeds `x`, times exp(`log_factor`), which alone might overflow a double.
double scaled_tail(double x, double log_factor) {
  if (x < 25) return std::exp(log_factor) * std::erfc(x / std::numbers::sqrt2) / 2;
  const double t = 1 / (x * x);
  const double mills_ratio = (1 - t * (1 - 3 * t * (1 - 5 * t * (1 - 7 * t)))) / x;
  return std::exp(log_factor - x * x / 2) * mills_ratio * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

/// The same for the probability of lying between two bounds. It uses the nearer tail, to avoid cancellation.
double scaled_chance(double low, double high, double log_factor) {
  if (high < 0) return scaled_chance(-high, -low, log_factor);
  return scaled_tail(low, log_factor) - scaled_tail(high, log_factor);
}

/// The discounted payoff on an amount whose logarithm is normal, counted only where it lies between `low` and `high`.
double lognormal_value(const Option& option, double log_mean, double deviation, double low = 0, double high = infinity,
                       double log_weight = 0) {
  if (option.call) {
    low = std::max(low, option.strike);
  } else {
    high = std::min(high, option.strike);
  }
  if (low >= high) return 0;
  const double from = (std::log(low) - log_mean) / deviation;
  const double to = (std::log(high) - log_mean) / deviation;
  const double log_factor = log_weight - option.rate * option.years;
  const double amount =
      scaled_chance(from - deviation, to - deviation, log_factor + log_mean + deviation * deviation / 2);
  return std::max(0.0, option.sign() * (amount - option.strike * scaled_chance(from, to, log_factor)));
}

double log_drift(const Option& option) {
  return option.rate - option.dividend - option.volatility * option.volatility / 2;
}

double final_value(const Option& option, double spot, double low = 0, double high = infinity, double log_weight = 0) {
  return lognormal_value(option, std::log(spot) + log_drift(option) * option.years,
                         option.volatility * std::sqrt(option.years), low, high, log_weight);
}

/// By the reflection principle: the paths that touch the barrier and end on its safe side correspond, up to a weight,
/// to the paths that start at the spot's mirror image in the barrier.
double knock_out_price(const Option& option) {
  const double low = option.barrier_is_below() ? option.barrier : 0;
  const double high = option.barrier_is_below() ? infinity : option.barrier;
  if (option.spot <= low || option.spot >= high) return 0;
  const double ratio = option.barrier / option.spot;
  const double log_weight = std::log(ratio) * 2 * log_drift(option) / (option.volatility * option.volatility);
  return final_value(option, option.spot, low, high) -
         final_value(option, option.barrier * ratio, low, high, log_weight);
}

}  // namespace

double geometric_asian_price(const Option& option) {
  const double n = option.steps;
  return lognormal_value(option, std::log(option.spot) + log_drift(option) * option.years * (n + 1) / (2 * n),
                         option.volatility * std::sqrt(option.years * (n + 1) * (2 * n + 1) / 6) / n);
}

std::optional<double> closed_form(const Option& option) {
  if (option.style == Style::asian) return {};
  if (option.style == Style::geometric_asian) return geometric_asian_price(option);
  const double european = final_value(option, option.spot);
  if (!option.has_barrier()) return european;
  const double out = knock_out_price(option);
  return std::max(0.0, option.knocks_in() ? european - out : out);
}

}  // namespace yoke::apps
