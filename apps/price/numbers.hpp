#pragma once

// Numbers as spreadsheets save them: 1234.5, 1.234,5, 1 234,5, $1,234.50, 5%, (5%), 1E-3.

#include <optional>
#include <string_view>

namespace yoke::apps {

/// '.' or ',' if the text shows which is its decimal mark, as 0,05 and 1,234.5 do and 1,234 does not.
std::optional<char> decimal_mark_shown(std::string_view text);

/// Whether it is a number such as 1,234, whose value depends on the decimal mark.
bool needs_decimal_mark(std::string_view text);

/// Whether it has a currency sign.
bool is_money(std::string_view text);

/// Empty unless the text is a finite number. `mark` is used only if the text is ambiguous.
std::optional<double> parse_number(std::string_view text, char mark);

}  // namespace yoke::apps
