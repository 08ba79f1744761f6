#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace yoke::apps {

enum class Style { european, asian, geometric_asian, down_and_in, down_and_out, up_and_in, up_and_out };

inline constexpr std::array<std::string_view, 7> style_names{
    "european", "asian", "geometric-asian", "down-and-in", "down-and-out", "up-and-in", "up-and-out"};

/// Rates are yearly, and compounded continuously.
struct Option {
  int row = 0;  ///< in its file, for messages
  bool call = true;
  Style style = Style::european;
  double spot = 0;
  double strike = 0;
  double rate = 0;
  double dividend = 0;
  double volatility = 0;
  double years = 0;
  double barrier = 0;
  int steps = 1;  ///< of equal length; an Asian option's price is fixed at the end of each

  [[nodiscard]] bool is_asian() const { return style == Style::asian || style == Style::geometric_asian; }
  [[nodiscard]] bool has_barrier() const { return style >= Style::down_and_in; }
  [[nodiscard]] bool barrier_is_below() const { return style == Style::down_and_in || style == Style::down_and_out; }
  [[nodiscard]] bool knocks_in() const { return style == Style::down_and_in || style == Style::up_and_in; }
  [[nodiscard]] double sign() const { return call ? 1 : -1; }
};

/// The exact price. Empty for an arithmetic Asian option, which has no closed form.
std::optional<double> closed_form(const Option& option);
/// The exact price of this option's terms on the geometric mean, whatever its style.
double geometric_asian_price(const Option& option);

}  // namespace yoke::apps
