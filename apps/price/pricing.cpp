#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <string>
#include <tuple>

#include <yoke/montecarlo/paths.hpp>

#include "price/payoffs.hpp"
#include "price/pricing.hpp"

namespace yoke::apps {
namespace {

using std::numbers::log2e;

double step_variance(const Option& option) {
  return option.volatility * option.volatility * option.years / option.steps;
}

Motion motion_of(const Option& option) {
  const double drift = (option.rate - option.dividend) * option.years / option.steps - step_variance(option) / 2;
  return {static_cast<float>(drift * log2e), static_cast<float>(std::sqrt(step_variance(option)) * log2e)};
}

Payoff payoff_of(const Option& option) {
  const double factor = option.sign() * std::exp(-option.rate * option.years);
  return {static_cast<float>(factor * option.spot), static_cast<float>(factor * option.strike)};
}

EuropeanPath european_path(const Option& option) { return {motion_of(option), payoff_of(option)}; }

AsianPath asian_path(const Option& option) { return {motion_of(option), payoff_of(option), option.steps}; }

BarrierPath barrier_path(const Option& option) {
  return {.motion = motion_of(option),
          .payoff = payoff_of(option),
          .steps = option.steps,
          .barrier = static_cast<float>(std::log2(option.barrier / option.spot)),
          .side = option.barrier_is_below() ? 1.F : -1.F,
          .crossing = static_cast<float>(-2 / (log2e * step_variance(option))),
          .knocks_in = option.knocks_in()};
}

/// Whether rare paths carry so much of the value that the estimate is unreliable. `plain` has no control fitted,
/// because a fit to a few paths leaves almost no error.
bool rests_on_few_paths(const Option& option, const Estimate& plain, int value) {
  if (plain.mean(value) == 0) return true;
  if (plain.standard_error(value) > plain.mean(value) / 5) return true;  // as when fewer than 25 paths pay
  // The paths that dominate a call's variance lie 2 σ √T standard deviations out. The run must be long enough to reach
  // them.
  const double reach = 2 * option.volatility * std::sqrt(option.years);
  return option.call && option.style != Style::up_and_out && reach * reach > 2 * std::log(plain.paths());
}

/// `plain` is the estimate that `price` was made from, without any control.
std::string_view warning_about(const Option& option, const Price& price, const Estimate& plain, int value) {
  const double greatest_value = option.call ? option.spot * std::exp(-option.dividend * option.years)
                                            : option.strike * std::exp(-option.rate * option.years);
  const double rounding = 1e-6 * greatest_value;
  if (price.closed_form && std::max(*price.closed_form, price.price) <= rounding) return {};  // worthless
  if (rests_on_few_paths(option, plain, value)) {
    return "rare paths carry much of the value, so neither the price nor its standard error can be trusted";
  }
  if (price.closed_form && std::abs(price.price - *price.closed_form) > (6 * price.standard_error) + (3 * rounding)) {
    return "the price is further from its closed form than its standard error explains";
  }
  return {};
}

struct Pricer {
  /// Prices the options of these styles as one batch. `goal` says which value is the payoff, and whether the
  /// geometric payoff controls it.
  template <class Path>
  void price(Style first, Style last, Path (*path_of)(const Option&), ErrorTarget goal = {}) {
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < options.size(); ++place) {
      if (options[place].style >= first && options[place].style <= last) places.push_back(place);
    }
    const auto run_batch = [&](const auto& add_paths) {
      std::vector<Path> paths(places.size());
      std::ranges::transform(places, paths.begin(), [&](std::size_t place) { return path_of(options[place]); });
      if (!paths.empty()) run(monte_carlo(team, paths, pricing), add_paths, places, goal);
    };
    if (!pricing.target_error) return run_batch([&](MonteCarlo& batch) { batch.run(pricing.paths); });

    // A payoff that never varies, such as that of an option that is already knocked out, never meets a target. So a
    // short run finds those first, and they are accepted if they agree with their closed forms.
    run_batch([&](MonteCarlo& batch) { batch.run(std::min<std::int64_t>(pricing.paths, detail::chunk_paths)); });
    std::erase_if(places, [&](std::size_t place) {
      return prices[place].standard_error == 0 && prices[place].closed_form && prices[place].warning.empty();
    });
    goal.standard_error = *pricing.target_error;
    goal.max_paths = pricing.paths;
    run_batch([&](MonteCarlo& batch) { std::ignore = batch.run_until(goal); });  // each price carries its own error
  }

  void run(MonteCarlo batch, const std::function<void(MonteCarlo&)>& add_paths, std::span<const std::size_t> places,
           const ErrorTarget& goal) {
    try {
      add_paths(batch);
    } catch (const NotFinite& error) {
      throw InputError("row " + std::to_string(options[places[error.problem()]].row) +
                       ": this option's payoff overflows; check its rate, dividend, volatility and years");
    }
    for (int problem = 0; problem < batch.problems(); ++problem) {
      const Option& option = options[places[problem]];
      const Estimate plain = batch.estimate(problem);
      const Estimate estimate =
          goal.controls.empty() ? plain : plain.controlled({{goal.controls[0], geometric_asian_price(option)}});
      Price& price = prices[places[problem]];
      price = {estimate.mean(goal.value), estimate.standard_error(goal.value), estimate.paths(), closed_form(option)};
      price.warning = warning_about(option, price, plain, goal.value);
      if (price.warning.empty() && pricing.target_error && price.standard_error > *pricing.target_error) {
        price.warning = "the standard error is still above its target; allow more --paths";
      }
    }
  }

  Team team;
  std::span<const Option> options;
  Pricing pricing;
  std::vector<Price> prices{options.size()};
};

}  // namespace

std::vector<Price> price_options(const Team& team, std::span<const Option> options, const Pricing& pricing) {
  Pricer pricer{team, options, pricing};
  pricer.price(Style::european, Style::european, european_path);
  pricer.price(Style::asian, Style::asian, asian_path, {.value = 0, .controls = {1}});
  pricer.price(Style::geometric_asian, Style::geometric_asian, asian_path, {.value = 1});
  pricer.price(Style::down_and_in, Style::up_and_out, barrier_path);
  return std::move(pricer.prices);
}

}  // namespace yoke::apps
