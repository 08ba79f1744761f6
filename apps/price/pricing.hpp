#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <yoke/montecarlo/monte_carlo.hpp>

#include "price/option.hpp"

namespace yoke::apps {

struct Pricing : MonteCarloOptions {
  std::int64_t paths = 1 << 20;  ///< the maximum, if there is a target error
  std::optional<double> target_error;
};

struct Price {
  double price = 0;
  double standard_error = 0;
  std::int64_t paths = 0;
  std::optional<double> closed_form;
  std::string_view warning;  ///< why the price is not what was asked for, or empty
};

/// Every rank calls it with the same options.
std::vector<Price> price_options(const Team& team, std::span<const Option> options, const Pricing& pricing);

}  // namespace yoke::apps
