#pragma once

#include <span>
#include <string>

#include "price/option_file.hpp"
#include "price/pricing.hpp"

namespace yoke::apps {

/// The file's own columns and then the results, with its separator and decimal mark.
std::string prices_as_csv(const OptionFile& file, std::span<const Price> prices);

/// Prints the elements of a JSON array, one option on each line.
void print_prices_as_json(const OptionFile& file, std::span<const Price> prices);

/// For a terminal.
std::string prices_as_table(const OptionFile& file, std::span<const Price> prices);

}  // namespace yoke::apps
