#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "price/csv.hpp"
#include "price/numbers.hpp"

namespace yoke::apps {
namespace {

constexpr std::string_view::size_type npos = std::string_view::npos;

bool could_be_formula(std::string_view cell) {
  return cell.size() > 1 && std::string_view("=+-@").find(cell.front()) != npos && !parse_number(cell, '.');
}

}  // namespace

Cells CsvReader::next() {
  ++row_;
  unclosed_ = false;
  Cells cells;
  for (char end = separator_; end == separator_;) {
    cells.push_back(next_cell());
    if (cells.size() > most_cells) throw InputError(fmt::format("row {} has over {} cells", row_, most_cells));
    if (rest_.empty()) break;
    end = rest_.front();
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::string CsvReader::next_cell() {
  std::string cell;
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  while (rest_.starts_with('"')) {
    const std::size_t close = rest_.find('"', 1);
    unclosed_ |= close == npos;
    cell += rest_.substr(1, close - 1);
    rest_ = close == npos ? "" : rest_.substr(close + 1);
    if (rest_.starts_with('"')) cell += '"';  // a doubled quote; its second half reopens the quoted text
  }
  const char ends[] = {separator_, '\r', '\n'};
  const std::size_t end = std::min(rest_.find_first_of(ends, 0, sizeof ends), rest_.size());
  // Text after the closing quote of a multi-line cell shows that a stray quote has swallowed rows, up to the next
  // quote.
  unclosed_ |= cell.find_first_of("\r\n") != npos && !trimmed(rest_.substr(0, end)).empty();
  cell += rest_.substr(0, end);
  rest_.remove_prefix(end);
  return std::string(trimmed(cell));
}

std::string csv_line(const Cells& cells, char separator) {
  std::string line;
  for (const std::string& cell : cells) {
    const bool quoted = cell.find(separator) != npos || cell.find_first_of("\";\t\r\n") != npos;
    if (quoted) line += '"';
    if (could_be_formula(cell)) line += '\'';
    for (const char letter : cell) line.append(letter == '"' ? 2 : 1, letter);
    if (quoted) line += '"';
    line += &cell == &cells.back() ? '\n' : separator;
  }
  return line;
}

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00a0"}) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string keyword(std::string_view text) {
  std::string word(text);
  for (char& letter : word)
    letter = letter == ' ' || letter == '_' ? '-' : std::tolower(static_cast<unsigned char>(letter));
  return word;
}

}  // namespace yoke::apps
