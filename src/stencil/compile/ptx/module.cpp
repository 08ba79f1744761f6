#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>

#include <fmt/format.h>

#include "stencil/compile/ptx/module.hpp"

namespace yoke::detail::ptx {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view spaces = " \t\r\n";

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::strchr("_$%", letter) != nullptr;
}

/// Drops spaces and comments.
void skip_blanks(std::string_view& text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    if (!text.starts_with("//")) return;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

std::string take(std::string_view& text, std::size_t length) {
  std::string taken(text.substr(0, length));
  text.remove_prefix(taken.size());
  skip_blanks(text);
  return taken;
}

/// Splits at the commas that no bracket encloses.
std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  int depth = 0;
  for (const char letter : text) {
    if (spaces.find(letter) != npos) continue;
    if (items.empty()) items.emplace_back();
    depth += std::strchr("({", letter) != nullptr ? 1 : std::strchr(")}", letter) != nullptr ? -1 : 0;
    if (letter == ',' && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  return items;
}

/// `text` has no semicolon.
Statement parse_statement(std::string_view text) {
  Statement statement;
  skip_blanks(text);
  if (text.starts_with('@')) statement.guard = take(text, text.find_first_of(spaces)).substr(1);
  statement.is_directive = text.starts_with('.');
  while (!text.empty() && (statement.words.empty() || text.starts_with('.') ||
                           (statement.is_directive && statement.words.back() == "align"))) {
    if (text.starts_with('.')) text.remove_prefix(1);
    statement.words.push_back(take(text, text.find_first_of(". \t\r\n")));
  }
  statement.operands = split_list(text);
  return statement;
}

/// From just after the opening brace.
std::vector<Statement> parse_body(std::string_view text) {
  std::vector<Statement> body;
  skip_blanks(text);
  for (int depth = 1; !text.empty();) {
    const auto name_length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_in_name) - text.begin());
    if (text.starts_with('{') || text.starts_with('}')) {
      depth += text.starts_with('{') ? 1 : -1;
      if (depth == 0) break;
      body.push_back({.words = {take(text, 1)}});
    } else if (name_length > 0 && text.substr(name_length).starts_with(':')) {
      body.push_back({.words = {take(text, name_length)}, .is_label = true});
      take(text, 1);
    } else if (text.starts_with(".loc") && !text.starts_with(".local")) {  // a line's number, which has no semicolon
      take(text, text.find('\n'));
    } else {
      body.push_back(parse_statement(take(text, text.find(';'))));
      take(text, 1);
    }
  }
  return body;
}

std::vector<Statement> take_parameters(std::string_view& text) {
  std::vector<Statement> parameters;
  if (!text.starts_with('(')) return parameters;
  take(text, 1);
  const std::string list = take(text, text.find(')'));
  take(text, 1);
  for (std::string_view rest = list; rest.find_first_not_of(spaces) != npos; take(rest, 1))
    parameters.push_back(parse_statement(take(rest, rest.find(','))));
  return parameters;
}

/// From just after `.entry` or `.func`, up to the parameters.
Function take_heading(std::string_view& text) {
  skip_blanks(text);
  Function function{.result = take_parameters(text)};
  function.name = take(text, std::ranges::find_if_not(text, is_in_name) - text.begin());
  return function;
}

/// Parses the parameters and the body. Returns false if the function is only declared.
bool complete(Function& function, std::string_view text) {
  function.parameters = take_parameters(text);
  const std::size_t opening = text.find_first_of("{;");
  if (opening == npos || text[opening] == ';') return false;
  function.body = parse_body(text.substr(opening + 1));
  return true;
}

}  // namespace

bool Statement::has(std::string_view word) const { return std::ranges::count(words, word) > 0; }

std::string Statement::opcode() const { return fmt::format("{}", fmt::join(words, ".")); }

bool is_number(const std::string& operand) { return operand.find_first_of("-0123456789") == 0; }

std::vector<std::string> elements_of(const std::string& operand) {
  if (!operand.starts_with('{') && !operand.starts_with('(')) return {operand};
  return split_list(std::string_view(operand).substr(1, operand.size() - 2));
}

std::optional<Module> Module::in_fat_binary(const void* fat_binary, int architecture) {
  struct Header {
    std::uint32_t magic;
    std::uint16_t version;
    std::uint16_t header_bytes;
    std::uint64_t content_bytes;
  } header{};
  std::memcpy(&header, fat_binary, sizeof header);
  const std::string_view content(static_cast<const char*>(fat_binary) + header.header_bytes, header.content_bytes);

  constexpr std::string_view target = "\n.target sm_";
  std::optional<Module> newest;
  int newest_architecture = 0;
  const auto find = [&](std::size_t from) {  // memmem is many times faster than string_view::find
    const void* found = memmem(content.data() + from, content.size() - from, target.data(), target.size());
    return found == nullptr ? npos : static_cast<std::size_t>(static_cast<const char*>(found) - content.data());
  };
  for (std::size_t start = find(0); start != npos;) {
    const std::string_view text = content.substr(start, content.find('\0', start) - start);
    int its_architecture = 0;
    std::from_chars(text.data() + target.size(), text.data() + text.size(), its_architecture);
    // Compressed PTX may start with readable text too, but that text does not end in a closing brace.
    const std::size_t last = text.find_last_not_of(spaces);
    if (its_architecture > newest_architecture && its_architecture <= architecture && text[last] == '}') {
      newest = Module(text);
      newest_architecture = its_architecture;
    }
    start = find(start + text.size());
  }
  return newest;
}

std::optional<Function> Module::kernel(std::string_view name_start) const {
  constexpr std::string_view keyword = ".entry ";
  const std::string wanted = std::string(keyword) + std::string(name_start);
  for (std::string_view rest = text_;;) {
    const void* start = memmem(rest.data(), rest.size(), wanted.data(), wanted.size());
    if (start == nullptr) return std::nullopt;
    rest.remove_prefix(static_cast<const char*>(start) - rest.data() + keyword.size());
    if (Function found = take_heading(rest); complete(found, rest)) return found;
  }
}

std::optional<Function> Module::function(const std::string& name) const {
  constexpr std::string_view keyword = ".func";
  for (std::size_t start = text_.find(keyword); start != npos; start = text_.find(keyword, start + 1)) {
    std::string_view rest = text_.substr(start + keyword.size());
    if (Function function = take_heading(rest); function.name == name && complete(function, rest)) return function;
  }
  return std::nullopt;
}

std::optional<Statement> Module::variable(const std::string& name) const {
  const std::size_t at = text_.find(' ' + name + '[');
  if (at == npos) return std::nullopt;
  const std::size_t line = text_.rfind('\n', at) + 1;
  return parse_statement(text_.substr(line, text_.find(';', at) - line));
}

}  // namespace yoke::detail::ptx
