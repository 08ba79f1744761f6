#include <algorithm>
#include <cctype>
#include <charconv>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/topology/machine.hpp>

#include "topology/paste.hpp"

namespace yoke::detail {
namespace {

/// The length of the colour code at the start of `text`, or 0. Its escape character rarely survives a paste intact.
std::size_t colour_code_length(std::string_view text) {
  const std::size_t bracket = text.starts_with("^[[") ? 2 : 0;
  if (text[bracket] != '[') return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", bracket + 1);
  return end != std::string_view::npos && text[end] == 'm' ? end + 1 : 0;
}

/// Leaves capitals, spaces and newlines. The tools print only ASCII, so anything else is decoration or a kind of space.
std::string plain_text(std::string_view text) {
  constexpr std::string_view decoration = "|\"`*;=";
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    const std::size_t code = colour_code_length(text);
    const auto byte = static_cast<unsigned char>(text.front());
    if (byte == '\n' || (byte == '\r' && !text.starts_with("\r\n"))) {
      plain += '\n';
    } else if (code > 0 || byte <= ' ' || byte > '~' || decoration.find(text.front()) != std::string_view::npos) {
      plain += ' ';
    } else {
      plain += static_cast<char>(std::toupper(byte));
    }
    text.remove_prefix(std::max<std::size_t>(code, 1));
  }
  return plain;
}

/// Steps through the lines that mention a GPU: no others matter.
class GpuLines {
 public:
  explicit GpuLines(std::string_view text) : rest_(text) { advance(); }

  [[nodiscard]] bool at_end() const { return next_.words.empty(); }
  [[nodiscard]] const PasteLine& peek() const { return next_; }
  PasteLine take() {
    PasteLine line = std::move(next_);
    advance();
    return line;
  }

 private:
  static std::string_view cut(std::string_view& text, char separator) {
    const std::string_view piece = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    return piece;
  }

  void advance() {
    next_ = {};
    while (!rest_.empty() && at_end()) {
      next_.number = ++lines_read_;
      std::string_view line = cut(rest_, '\n');
      if (line.find("GPU") == std::string_view::npos) continue;
      while (!line.empty()) {
        if (const std::string_view word = cut(line, ' '); !word.empty()) next_.words.push_back(word);
      }
    }
  }

  std::string_view rest_;
  int lines_read_ = 0;
  PasteLine next_;
};

bool is_label(std::string_view word) { return word.starts_with("GPU") && to_number(word.substr(3)); }

Words labels_of(const PasteLine& line) {
  const auto first = std::ranges::find_if(line.words, is_label);
  return {first, std::find_if_not(first, line.words.end(), is_label)};
}

/// A row has one label and, on the diagonal, a cell that says "myself".
bool is_row(const PasteLine& line) {
  const auto is_diagonal = [](std::string_view word) { return word == "X" || word == "0" || word == "TRUE"; };
  return labels_of(line).size() == 1 &&
         std::any_of(std::ranges::find_if(line.words, is_label), line.words.end(), is_diagonal);
}

void read_rows(GpuLines& lines, PasteTable& table) {
  if (table.size() > Machine::max_devices) {
    table.heading.reject(fmt::format("{} GPUs are more than the limit of {}", table.size(), Machine::max_devices));
  }
  table.rows.resize(table.size());
  for (int count = 0; count < table.size() && labels_of(lines.peek()).size() == 1; ++count) {
    PasteLine row = lines.take();
    const auto label = std::ranges::find_if(row.words, is_label);
    const std::string_view name = *label;
    row.words.erase(row.words.begin(), label + 1);
    const auto index = std::ranges::find(table.labels, name) - table.labels.begin();
    if (index == table.size()) row.reject(fmt::format("{} has a row but no column", name));
    if (table.rows[index].number != 0) row.reject(fmt::format("{} has a second row", name));
    if (std::ssize(row.words) < table.size()) {
      row.reject(fmt::format("{} has {} cells for {} GPUs; is the line cut or wrapped?", name, row.words.size(),
                             table.size()));
    }
    table.rows[index] = std::move(row);
  }
  for (int index = 0; index < table.size(); ++index) {
    if (table.rows[index].number != 0) continue;
    table.heading.reject(fmt::format("{} has a column but no row; is the paste cut short?", table.labels[index]));
  }
  if (is_row(lines.peek())) lines.peek().reject(fmt::format("{} has a row too many", labels_of(lines.peek()).front()));
}

}  // namespace

bool PasteLine::has(std::string_view word) const { return std::ranges::find(words, word) != words.end(); }

void PasteLine::reject(std::string_view why) const { throw InputError(fmt::format("line {}: {}", number, why)); }

void PasteTable::reject_cell(int from, int to, std::string_view wanted) const {
  rows[from].reject(fmt::format("{} to {} is \"{:.20}\", not {}", labels[from], labels[to], cell(from, to), wanted));
}

Paste::Paste(std::string_view text) : text_(plain_text(text)) {
  PasteLine title;
  for (GpuLines lines(text_); !lines.at_end();) {
    PasteLine line = lines.take();
    Words labels = labels_of(line);
    if (!labels.empty() && !is_row(line) && is_row(lines.peek())) {
      tables_.push_back({.title = std::exchange(title, {}), .heading = std::move(line), .labels = std::move(labels)});
      read_rows(lines, tables_.back());
    } else if (line.has("BETWEEN") && line.has("TWO") && line.has("GPUS")) {
      title = std::move(line);
    } else if (std::ranges::any_of(line.words, [](std::string_view word) { return word.starts_with("GPU["); })) {
      device_notes_.push_back(std::move(line));
    }
  }
}

std::optional<int> to_number(std::string_view word) {
  int number = 0;
  const char* const last = std::to_address(word.end());
  const auto [end, error] = std::from_chars(std::to_address(word.begin()), last, number);
  if (error != std::errc{} || end != last || number < 0) return std::nullopt;
  return number;
}

}  // namespace yoke::detail
