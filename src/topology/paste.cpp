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

/// Normalises a paste to capitals, single spaces and newlines. The tools print only ASCII, so any other byte is
/// decoration or a kind of space.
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
      if (!plain.ends_with(' ')) plain += ' ';
    } else {
      plain += static_cast<char>(std::toupper(byte));
    }
    text.remove_prefix(std::max<std::size_t>(code, 1));
  }
  return plain;
}

/// The length of the label "GPU12" or "GPU 0/1" at the start of `text`, or 0.
std::size_t gpu_label_length(std::string_view text) {
  const auto skip_digits = [&](std::size_t from) {
    return std::min(text.find_first_not_of("0123456789", from), text.size());
  };
  if (!text.starts_with("GPU")) return 0;
  if (!text.starts_with("GPU ")) return skip_digits(3) > 3 ? skip_digits(3) : 0;
  const std::size_t slash = skip_digits(4);
  const bool is_tile = slash > 4 && text.substr(slash).starts_with('/') && skip_digits(slash + 1) > slash + 1;
  return is_tile ? skip_digits(slash + 1) : 0;
}

/// A heading that has lost its tabs, as in "GPU0GPU1CPU AFFINITY", is cut after each label.
std::size_t word_length(std::string_view line) {
  const std::size_t label = gpu_label_length(line);
  for (const std::string_view heading : {"GPU", "CPU", "NIC", "MLX"}) {
    if (label > 0 && line.substr(label).starts_with(heading)) return label;
  }
  return std::min(line.find(' ', label), line.size());
}

bool is_label(std::string_view word) { return gpu_label_length(word) == word.size() || is_pci_address(word); }

/// rocm-smi's "Weight between two GPUs" and "Bandwidth", or amd-smi's "WEIGHT TABLE:".
bool is_title(const PasteLine& line) {
  return (line.has("BETWEEN") && line.has("TWO") && line.has("GPUS")) || line.words.back() == "BANDWIDTH" ||
         line.words.back() == "TABLE:";
}

/// Whether a line with `nvidia-smi topo -p2p` asks about reads or writes, and not only NVLink, atomics or PCIe.
bool asks_about_access(const PasteLine& line) {
  for (std::size_t at = 0; at < line.words.size(); ++at) {
    const std::string_view capability = at + 1 < line.words.size() ? line.words[at + 1] : "";
    if (line.words[at] == "-P2P" && capability != "N" && capability != "A" && capability != "P") return true;
  }
  return false;
}

bool matters(const PasteLine& line) {
  if (line.words.empty()) return false;
  return line.mentions("GPU") || line.has("-P2P") || is_title(line) || std::ranges::any_of(line.words, is_pci_address);
}

/// Steps through the lines that may belong to a table or tell about one.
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
  static std::string_view cut(std::string_view& text, std::size_t length, char separator) {
    const std::string_view piece = text.substr(0, length);
    text.remove_prefix(piece.size());
    if (text.starts_with(separator)) text.remove_prefix(1);
    return piece;
  }

  void advance() {
    next_ = {};
    while (!rest_.empty() && at_end()) {
      next_.number = ++lines_read_;
      for (std::string_view line = cut(rest_, rest_.find('\n'), '\n'); !line.empty();) {
        if (const std::string_view word = cut(line, word_length(line), ' '); !word.empty()) next_.words.push_back(word);
      }
      if (!matters(next_)) next_.words.clear();
    }
  }

  std::string_view rest_;
  int lines_read_ = 0;
  PasteLine next_;
};

Words labels_of(const PasteLine& line) {
  const auto first = std::ranges::find_if(line.words, is_label);
  return {first, std::find_if_not(first, line.words.end(), is_label)};
}

/// A row has one label, and a cell with one of the words that the tools print on the diagonal.
bool is_row(const PasteLine& line) {
  const auto is_diagonal = [](std::string_view word) {
    return word == "X" || word == "S" || word == "0" || word == "TRUE" || word == "SELF";
  };
  return labels_of(line).size() == 1 &&
         std::any_of(std::ranges::find_if(line.words, is_label), line.words.end(), is_diagonal);
}

/// Whether `line` is a table's heading. Under a title, the next row's diagonal may hold anything. Without a title, a
/// line that starts with a PCI address is from some other tool.
bool is_heading(const PasteLine& line, const PasteLine& title, const PasteLine& next) {
  const Words labels = labels_of(line);
  if (labels.empty() || is_row(line)) return false;
  if (title.number > 0 && labels.back() == line.words.back() && labels_of(next) == Words{labels.front()}) return true;
  return !is_pci_address(labels.front()) && is_row(next);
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

bool PasteLine::mentions(std::string_view part) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return word.find(part) != std::string_view::npos; });
}

void PasteLine::reject(std::string_view why) const { throw InputError(fmt::format("line {}: {}", number, why)); }

void PasteTable::reject_cell(int from, int to, std::string_view wanted) const {
  rows[from].reject(fmt::format("{} to {} is \"{:.20}\", not {}", labels[from], labels[to], cell(from, to), wanted));
}

Paste::Paste(std::string_view text) : text_(plain_text(text)) {
  PasteLine title;
  bool p2p_is_access = true;
  for (GpuLines lines(text_); !lines.at_end();) {
    PasteLine line = lines.take();
    if (is_heading(line, title, lines.peek())) {
      tables_.push_back({.title = std::exchange(title, {}),
                         .p2p_is_access = p2p_is_access,
                         .heading = line,
                         .labels = labels_of(line)});
      read_rows(lines, tables_.back());
    } else if (line.has("-P2P")) {
      p2p_is_access = asks_about_access(line);
    } else if (is_title(line)) {
      title = std::move(line);
    } else if (std::ranges::any_of(line.words, [](std::string_view word) { return word.starts_with("GPU["); })) {
      device_notes_.push_back(std::move(line));
    }
  }
}

bool is_pci_address(std::string_view word) {
  return std::ranges::equal(word, std::string_view("####:##:##.#"), [](char letter, char pattern) {
    return pattern == '#' ? std::isxdigit(static_cast<unsigned char>(letter)) != 0 : letter == pattern;
  });
}

std::optional<int> to_number(std::string_view word) {
  int number = 0;
  const char* const last = std::to_address(word.end());
  const auto [end, error] = std::from_chars(std::to_address(word.begin()), last, number);
  if (error != std::errc{} || end != last || number < 0) return std::nullopt;
  return number;
}

}  // namespace yoke::detail
