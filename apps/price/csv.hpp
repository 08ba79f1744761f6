#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace yoke::apps {

using Cells = std::vector<std::string>;

/// Reads RFC 4180 with any separator and any line ending.
class CsvReader {
 public:
  static constexpr std::size_t most_cells = 16384;  ///< in a row, as in a spreadsheet; more is an InputError

  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  /// The next row's cells, without the spaces around them. Empty cells at its end are left out.
  Cells next();
  /// The last row's number as a spreadsheet shows it: from 1, with blank rows counted.
  [[nodiscard]] int row() const { return row_; }
  /// Whether the last row opened a quote that nothing closes.
  [[nodiscard]] bool unclosed() const { return unclosed_; }

 private:
  std::string next_cell();

  std::string_view rest_;
  char separator_;
  int row_ = 0;
  bool unclosed_ = false;
};

/// Formats one line. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_line(const Cells& cells, char separator);

/// Without white space at either end, no-break spaces included.
std::string_view trimmed(std::string_view text);

/// The form in which names are compared: "Down and In" becomes "down-and-in".
std::string keyword(std::string_view text);

}  // namespace yoke::apps
