#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "price/csv.hpp"
#include "price/numbers.hpp"
#include "price/unread_column.hpp"

namespace yoke::apps {
namespace {

using Words = std::vector<std::string>;
using Choices = std::initializer_list<std::string_view>;

/// A heading made only of these words does not affect the payoff. The last few come from the output of an earlier run.
const Choices labels{"account",  "ask",          "bid",       "book",     "ccy",         "client", "comment",
                     "comments", "counterparty", "currency",  "cusip",    "description", "desk",   "division",
                     "id",       "index",        "isin",      "label",    "market",      "mid",    "name",
                     "notional", "number",       "portfolio", "position", "premium",     "qty",    "quantity",
                     "ref",      "reference",    "row",       "symbol",   "tag",         "ticker", "trade",
                     "trader",   "underlying",   "unnamed",   "volume",   "closed",      "error",  "form",
                     "input",    "price",        "standard",  "warning"};

/// The words of a text, in lower case. "BarrierLevel2 (USD)" gives barrier, level and usd.
Words words_of(std::string_view text) {
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0 || letter > 127; };
  Words words;
  unsigned char before = ' ';
  for (const unsigned char letter : text) {
    if (is_letter(letter)) {
      if (!is_letter(before) || (std::islower(before) != 0 && std::isupper(letter) != 0)) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(letter));
    }
    before = letter;
  }
  return words;
}

bool is_one_of(std::string_view word, Choices choices) { return std::ranges::find(choices, word) != choices.end(); }

/// Whether the word belongs in the name of this option.
bool is_true_of(const Option& option, std::string_view word) {
  const auto among = [&](Choices choices) { return is_one_of(word, choices); };
  if (among({"is", "option", "equity", "buy", "sell", "long", "short", option.call ? "call" : "put",
             option.call ? "c" : "p"}))
    return true;
  if (option.is_asian()) return among({"asian", "european", option.style == Style::asian ? "arithmetic" : "geometric"});
  // A European barrier is one that is watched only at expiry.
  if (!option.has_barrier()) return among({"european", "plain", "vanilla", "continuous"});
  return among({"barrier", "knock", "and", "continuous", option.barrier_is_below() ? "down" : "up"}) ||
         (option.knocks_in() ? among({"in", "ki", "knockin"}) : among({"out", "ko", "knockout"}));
}

bool describes(const Words& words, const Option& option) {
  return std::ranges::all_of(words, [&](const std::string& word) { return is_true_of(option, word); });
}

}  // namespace

UnreadColumn::UnreadColumn(std::string_view heading)
    : words_(words_of(heading)),
      is_label_(std::ranges::all_of(words_, [](const std::string& word) { return is_one_of(word, labels); }) ||
                is_one_of(words_.front(), {"note", "notes"})) {}

bool UnreadColumn::contradicts(const Option& option, std::string_view cell) const {
  const auto heading_has = [&](Choices choices) { return std::ranges::find_first_of(words_, choices) != words_.end(); };
  const std::string word = keyword(cell);
  if (is_label_ || is_one_of(word, {"", "-", "n/a"})) return false;
  if (is_one_of(word, {"1", "y", "yes", "true"})) return !describes(words_, option);
  if (is_one_of(word, {"n", "no", "none", "false"}) || parse_number(cell, '.') == 0) {
    // A zero is not always harmless: a cost of carry of 0 means an option on a future, and a type of 0 is a code.
    return describes(words_, option) || heading_has({"b", "carry", "cp", "flag", "style", "type"});
  }
  if (word == "european" && heading_has({"ex", "exercise"})) return false;
  const Words name = words_of(cell);
  return name.empty() || cell.find_first_of("0123456789") != std::string_view::npos || !describes(name, option);
}

}  // namespace yoke::apps
