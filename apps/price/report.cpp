#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/core/printable.hpp>

#include "price/report.hpp"

namespace yoke::apps {
namespace {

const Cells result_names{"price", "standard_error", "closed_form", "warning"};

/// An input column that has a result's name, as in a file that is priced again, is renamed with the prefix "input_".
Cells output_header(Cells header) {
  std::set<std::string> taken;
  for (const std::string& name : header) taken.insert(keyword(name));
  for (std::string& name : header) {
    if (std::ranges::count(result_names, keyword(name), keyword) == 0) continue;
    while (!taken.insert(keyword(name)).second) name.insert(0, "input_");
  }
  header.insert(header.end(), result_names.begin(), result_names.end());
  return header;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_number(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::format("{}", *number) : "null";
}

}  // namespace

std::string prices_as_csv(const OptionFile& file, std::span<const Price> prices) {
  std::string text = (file.byte_order_mark ? "\ufeff" : "") + csv_line(output_header(file.header), file.separator);
  for (std::size_t i = 0; i < prices.size(); ++i) {
    Cells cells = file.rows[i];
    cells.resize(file.header.size());
    const Price& price = prices[i];
    for (const std::optional<double> number : {{price.price}, {price.standard_error}, price.closed_form}) {
      std::ranges::replace(cells.emplace_back(number ? fmt::format("{}", *number) : ""), '.', file.decimal_mark);
    }
    cells.emplace_back(price.warning);
    text += csv_line(cells, file.separator);
  }
  return text;
}

// Printed line by line, since a JSON document of a million options would take far more time and memory.
void print_prices_as_json(const OptionFile& file, std::span<const Price> prices) {
  std::vector<std::string> keys;
  for (std::set<std::string> taken; const std::size_t column : file.extra_columns) {
    std::string name = file.header[column];
    while (!taken.insert(json_string(name)).second) name += fmt::format(" (column {})", column + 1);
    keys.push_back(json_string(name));
  }
  for (std::size_t i = 0; i < prices.size(); ++i) {
    const Option& option = file.options[i];
    const Price& price = prices[i];
    std::string extra;
    for (std::size_t k = 0; k < keys.size(); ++k)
      extra += fmt::format("{}{}: {}", k > 0 ? ", " : "", keys[k], json_string(file.cell(i, file.extra_columns[k])));
    fmt::print(R"(    {{"row": {}, "type": "{}", "style": "{}", "steps": {}, "paths": {}, "price": {}, )"
               R"("standard_error": {}, "closed_form": {}, "warning": {}, "extra": {{{}}}}}{})",
               option.row, option.call ? "call" : "put", style_names[static_cast<int>(option.style)], option.steps,
               price.paths, json_number(price.price), json_number(price.standard_error), json_number(price.closed_form),
               price.warning.empty() ? "null" : json_string(price.warning), extra,
               i + 1 < prices.size() ? ",\n" : "\n");
  }
}

std::string prices_as_table(const OptionFile& file, std::span<const Price> prices) {
  std::vector<Cells> lines{
      {"row", "type", "style", "spot", "strike", "years", "price", "standard_error", "closed_form"}};
  for (const std::size_t column : file.extra_columns) lines[0].push_back(printable(file.header[column]));
  if (std::ranges::any_of(prices, [](const Price& price) { return !price.warning.empty(); }))
    lines[0].emplace_back("warning");
  for (std::size_t i = 0; i < prices.size(); ++i) {
    const Option& option = file.options[i];
    const Price& price = prices[i];
    lines.push_back({std::to_string(option.row), option.call ? "call" : "put",
                     std::string(style_names[static_cast<int>(option.style)]), fmt::format("{:g}", option.spot),
                     fmt::format("{:g}", option.strike), fmt::format("{:g}", option.years),
                     fmt::format("{:.7g}", price.price), fmt::format("{:.2g}", price.standard_error),
                     price.closed_form ? fmt::format("{:.7g}", *price.closed_form) : "-"});
    for (const std::size_t column : file.extra_columns) lines.back().push_back(printable(file.cell(i, column)));
    if (!price.warning.empty()) lines.back().emplace_back(price.warning);
  }

  constexpr std::size_t widest = 40;  // so that one long note does not pad every row
  std::vector<std::size_t> widths(lines[0].size());
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], std::min(line[i].size(), widest));
  }
  std::string text;
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) text += fmt::format("{:<{}}  ", line[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace yoke::apps
