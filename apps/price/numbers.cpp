#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include <fmt/core.h>

#include "price/numbers.hpp"

namespace yoke::apps {
namespace {

constexpr std::string_view currency_signs[] = {"$", "\u20ac", "\u00a3", "\u00a5"};

void replace_all(std::string& text, std::string_view from, char to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string_view::npos; ++at)
    text.erase(at + 1, from.size() - 1)[at] = to;
}

/// Reduces a cell to a sign, digits with their separators, and an exponent. Spaces and apostrophes between digits
/// become spaces.
std::string bare(std::string_view cell) {
  std::string text(cell);
  for (const std::string_view space : {"\u00a0", "\u202f", "'", "\u2019"}) replace_all(text, space, ' ');
  replace_all(text, "\u2212", '-');
  std::string_view rest = text;
  const bool bracketed = rest.starts_with('(') && rest.ends_with(')');  // an accountant's minus
  if (bracketed) rest = rest.substr(1, rest.size() - 2);
  const bool percent = rest.ends_with('%');
  if (percent) rest.remove_suffix(1);
  const bool minus = rest.starts_with('-');  // which comes before a currency sign
  if (minus || rest.starts_with('+')) rest.remove_prefix(1);
  const auto strip = [&](std::string_view around) {
    if (rest.starts_with(around)) rest.remove_prefix(around.size());
    if (rest.ends_with(around)) rest.remove_suffix(around.size());
  };
  strip(" ");
  std::ranges::for_each(currency_signs, strip);
  strip(" ");
  // Using an exponent, and not dividing by 100, makes 7% exactly the same double as 0.07.
  return fmt::format("{}{}{}{}", bracketed ? "-" : "", minus ? "-" : "", rest, percent ? "e-2" : "");
}

/// Removes the thousands separators, given the decimal `mark`. Returns false if they are misplaced.
bool ungroup(std::string& text, char mark) {
  const char groupers[] = {' ', mark == '.' ? ',' : '.', '\0'};
  const std::size_t first = text.find_first_of(groupers);
  if (first == std::string_view::npos) return true;
  const std::size_t start = text.starts_with('-') ? 1 : 0;
  const std::size_t end = std::min({text.find(mark), text.find_first_of("eE"), text.size()});
  if (first == start || first > start + 3 || first > end || text[start] == '0' || (end - first) % 4 != 0) return false;
  const char grouper = text[first];
  for (std::size_t at = end; at > first;) {
    at -= 4;
    if (text[at] != grouper) return false;
    text.erase(at, 1);
  }
  return true;
}

std::optional<double> read_with(std::string text, char mark) {
  if (!ungroup(text, mark) || text.find(mark == '.' ? ',' : '.') != std::string_view::npos) return {};
  std::ranges::replace(text, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

struct Readings {
  explicit Readings(std::string_view cell) {
    constexpr std::size_t longest = 100;
    if (cell.size() > longest) return;
    const std::string text = bare(cell);
    with_point = read_with(text, '.');
    with_comma = read_with(text, ',');
  }

  std::optional<double> with_point;
  std::optional<double> with_comma;
};

}  // namespace

std::optional<char> decimal_mark_shown(std::string_view text) {
  const Readings readings(text);
  if (readings.with_point.has_value() == readings.with_comma.has_value()) return {};
  return readings.with_point ? '.' : ',';
}

bool needs_decimal_mark(std::string_view text) {
  const Readings readings(text);
  return readings.with_point && readings.with_comma && readings.with_point != readings.with_comma;
}

bool is_money(std::string_view text) {
  return std::ranges::any_of(currency_signs,
                             [&](std::string_view sign) { return text.find(sign) != std::string_view::npos; });
}

std::optional<double> parse_number(std::string_view text, char mark) {
  const Readings readings(text);
  return readings.with_point && (mark == '.' || !readings.with_comma) ? readings.with_point : readings.with_comma;
}

}  // namespace yoke::apps
