#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "price/csv.hpp"
#include "price/option.hpp"

namespace yoke::apps {

/// A CSV file of options, with what is needed to write it back in the same manner.
struct OptionFile {
  static constexpr std::size_t most_bytes = std::size_t{64} << 20;

  bool byte_order_mark = false;
  char separator = ',';
  char decimal_mark = '.';
  Cells header;
  std::vector<std::size_t> extra_columns;  ///< those that pricing does not read
  std::vector<Cells> rows;                 ///< one for each option, and none wider than the header
  std::vector<Option> options;

  [[nodiscard]] std::string_view cell(std::size_t option, std::size_t column) const {
    return column < rows[option].size() ? rows[option][column] : std::string_view();
  }
};

/// The file's bytes. Throws InputError if it cannot be read, or has more than `most_bytes`.
std::string read_option_text(const std::string& path);

/// Throws InputError, with the row and the column where there is one.
OptionFile parse_option_file(std::string_view text);

}  // namespace yoke::apps
