#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <optional>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/core/printable.hpp>
#include <yoke/core/size.hpp>

#include "price/numbers.hpp"
#include "price/option_file.hpp"
#include "price/unread_column.hpp"

namespace yoke::apps {
namespace {

/// The required ones come first.
enum Column { type, spot, strike, rate, volatility, years, dividend, barrier, steps, style };
constexpr std::array<std::string_view, 10> column_names{"type",  "spot",     "strike",  "rate",  "volatility",
                                                        "years", "dividend", "barrier", "steps", "style"};
constexpr int required_columns = dividend;
constexpr int default_barrier_steps = 50;
constexpr int most_steps = 100'000;
constexpr int most_title_rows = 100;

/// The position of each Column in the file.
using Columns = std::array<std::optional<std::size_t>, column_names.size()>;

template <std::size_t N>
std::optional<std::size_t> index_in(const std::array<std::string_view, N>& words, std::string_view text) {
  const std::size_t index = std::ranges::find(words, keyword(text)) - words.begin();
  return index < N ? std::optional(index) : std::nullopt;
}

std::optional<std::size_t> column_named(std::string_view heading) {
  constexpr std::array<std::string_view, 3> dividend_names{"dividend-yield", "dividendyield", "div-yield"};
  return index_in(dividend_names, heading) ? dividend : index_in(column_names, heading);
}

/// The header is the row that names the most columns, with any separator. Returns a reader that has just read it.
CsvReader find_header(std::string_view text, OptionFile& file) {
  std::optional<CsvReader> best;
  std::ptrdiff_t most = 1;
  for (const char separator : {',', ';', '\t', '|'}) {
    for (CsvReader reader(text, separator); !reader.done() && reader.row() <= most_title_rows;) {
      Cells cells = reader.next();
      const auto named = std::ranges::count_if(cells, [](auto& cell) { return column_named(cell).has_value(); });
      if (named <= most) continue;
      most = named;
      best = reader;
      file.header = std::move(cells);
      file.separator = separator;
    }
  }
  if (!best) throw InputError("found no header row; it needs type, spot, strike, rate, volatility and years");
  return *best;
}

Columns find_columns(OptionFile& file, int row) {
  Columns columns;
  for (std::size_t at = 0; at < file.header.size(); ++at) {
    if (const auto column = column_named(file.header[at])) {
      if (columns[*column])
        throw InputError(fmt::format("row {}: two columns are named {}", row, column_names[*column]));
      columns[*column] = at;
    } else {
      file.extra_columns.push_back(at);
    }
  }
  for (int column = 0; column < required_columns; ++column) {
    if (!columns[column])
      throw InputError(fmt::format("row {}: the header has no column {}", row, column_names[column]));
  }
  return columns;
}

/// The decimal mark that the file's numbers show. If they show none, a comma-separated file is taken to use a point.
/// Otherwise, or if they show both, it is unknown.
std::optional<char> find_decimal_mark(const OptionFile& file, const Columns& columns) {
  bool point = false;
  bool comma = false;
  for (std::size_t option = 0; option < file.rows.size(); ++option) {
    for (int column = spot; column <= steps; ++column) {
      if (!columns[column]) continue;
      const std::optional<char> shown = decimal_mark_shown(file.cell(option, *columns[column]));
      point |= shown == '.';
      comma |= shown == ',';
    }
  }
  if (point != comma) return point ? '.' : ',';
  return file.separator == ',' && !comma ? std::optional('.') : std::nullopt;
}

[[noreturn]] void refuse_cell(int row, std::string_view column, std::string_view cell, std::string_view why) {
  const std::string what = cell.empty() ? "a value is needed" : fmt::format("\"{}\" {}", cell.substr(0, 40), why);
  throw InputError(printable(fmt::format("row {}, column {}: {}", row, column.substr(0, 40), what)));
}

void refuse_unread_terms(const OptionFile& file) {
  for (const std::size_t column : file.extra_columns) {
    const UnreadColumn unread(file.header[column]);
    for (std::size_t index = 0; index < file.options.size(); ++index) {
      if (!unread.contradicts(file.options[index], file.cell(index, column))) continue;
      refuse_cell(file.options[index].row, file.header[column], file.cell(index, column),
                  fmt::format("may be a term of the contract, but only {} are priced; if it does not change the "
                              "price, start its heading with \"note\"",
                              fmt::join(column_names, ", ")));
    }
  }
}

struct RowReader {
  [[nodiscard]] Option option() const {
    constexpr std::array<std::string_view, 2> types{"call", "put"};
    Option option{.row = row, .call = choice(type, types) == 0};
    if (!text(style).empty()) option.style = static_cast<Style>(choice(style, style_names));
    option.spot = within(spot, 1e-9, 1e12);
    option.strike = within(strike, 1e-9, 1e12);
    option.rate = share(rate, -1, 0.25);
    if (!text(dividend).empty()) option.dividend = share(dividend, -1, 0.25);
    option.volatility = share(volatility, 1e-6, 3);
    option.years = within(years, 1e-9, 100);
    if (option.has_barrier()) {
      option.barrier = within(barrier, 1e-9, 1e12);
    } else if (!text(barrier).empty() && number(barrier) != 0) {
      refuse(barrier, "needs a style that has a barrier, such as down-and-out");
    }
    if (!text(steps).empty() && number(steps) < 0) refuse(steps, "cannot be negative");
    // The number of an Asian option's fixings is a term of its contract. A barrier's steps change only the error.
    if (option.is_asian()) option.steps = count(steps, most_steps);
    if (option.has_barrier()) option.steps = text(steps).empty() ? default_barrier_steps : count(steps, most_steps);
    return option;
  }

  [[nodiscard]] std::string_view text(Column column) const {
    return columns[column] ? file.cell(index, *columns[column]) : std::string_view();
  }

  [[nodiscard]] bool is_percentage(Column column) const { return text(column).find('%') != std::string_view::npos; }

  [[noreturn]] void refuse(Column column, std::string_view why) const {
    refuse_cell(row, column_names[column], text(column), why);
  }

  template <std::size_t N>
  [[nodiscard]] std::size_t choice(Column column, const std::array<std::string_view, N>& words) const {
    const std::optional<std::size_t> chosen = index_in(words, text(column));
    if (!chosen) refuse(column, fmt::format("is not one of {}", fmt::join(words, ", ")));
    return *chosen;
  }

  [[nodiscard]] double number(Column column) const {
    if (!mark && needs_decimal_mark(text(column))) {
      refuse(column, "may have decimals or thousands; leave out the thousands mark, or add a 0 to the decimals");
    }
    const std::optional<double> value = parse_number(text(column), mark.value_or('.'));
    if (!value) refuse(column, "is not a number");
    return *value;
  }

  [[nodiscard]] double within(Column column, double least, double most) const {
    const double value = number(column);
    if (is_percentage(column)) refuse(column, "cannot be a percentage");
    if (value <= 0) refuse(column, "must be above 0");
    if (value < least || value > most) refuse(column, fmt::format("must be from {:g} to {:g}", least, most));
    return value;
  }

  /// Reads a rate or a volatility. A plain number of `most` or more is probably a percentage without its % sign, so
  /// such a value is accepted only with the sign.
  [[nodiscard]] double share(Column column, double least, double most) const {
    const double value = number(column);
    if (is_money(text(column))) refuse(column, "is an amount; write a yearly rate, such as 2%");
    if (value < least) refuse(column, fmt::format("must be at least {:g}%", 100 * least));
    if (value > 10) refuse(column, "is above 1000%; write a percentage as 20% or 0.2");
    if (std::abs(value) >= most && !is_percentage(column)) {
      refuse(column, fmt::format("would be {0:g}%; write {1:g}% or, if that is meant, {0:g}%", 100 * value, value));
    }
    return value;
  }

  [[nodiscard]] int count(Column column, int most) const {
    const double value = within(column, 1, most);
    if (value != std::floor(value)) refuse(column, "must be a whole number");
    return static_cast<int>(value);
  }

  const OptionFile& file;
  const Columns& columns;
  std::optional<char> mark;
  std::size_t index;
  int row;
};

}  // namespace

std::string read_option_text(const std::string& path) {
  std::ifstream stream(path, std::ios::binary);
  std::string text;
  for (char piece[1 << 16]; stream;) {
    text.append(piece, stream.read(piece, sizeof piece).gcount());
    if (text.size() <= OptionFile::most_bytes) continue;
    throw InputError(fmt::format("{} is larger than {}; split it", path, format_bytes(OptionFile::most_bytes)));
  }
  if (!stream.eof()) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  return text;
}

OptionFile parse_option_file(std::string_view text) {
  OptionFile file;
  if (text.find('\0') != std::string_view::npos) throw InputError("this is not UTF-8 text; save it as \"CSV UTF-8\"");
  constexpr std::string_view byte_order_mark = "\ufeff";
  file.byte_order_mark = text.starts_with(byte_order_mark);
  CsvReader reader = find_header(text.substr(file.byte_order_mark ? byte_order_mark.size() : 0), file);
  const Columns columns = find_columns(file, reader.row());

  std::vector<int> row_numbers;
  while (!reader.done()) {
    Cells cells = reader.next();
    if (reader.unclosed()) throw InputError(fmt::format("row {}: a quote is never closed", reader.row()));
    if (cells.size() > file.header.size()) {
      throw InputError(
          fmt::format("row {} has {} cells and the header {}; name every column, and quote a cell that holds \"{}\"",
                      reader.row(), cells.size(), file.header.size(), file.separator));
    }
    if (cells.empty()) continue;
    file.rows.push_back(std::move(cells));
    row_numbers.push_back(reader.row());
  }
  if (file.rows.empty()) throw InputError("there are no options below the header");

  const std::optional<char> mark = find_decimal_mark(file, columns);
  file.decimal_mark = mark.value_or(file.separator == ';' ? ',' : '.');
  for (std::size_t index = 0; index < file.rows.size(); ++index) {
    file.options.push_back(RowReader{file, columns, mark, index, row_numbers[index]}.option());
  }
  refuse_unread_terms(file);
  return file;
}

}  // namespace yoke::apps
