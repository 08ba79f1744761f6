#include <algorithm>
#include <bit>
#include <set>

#include <fmt/format.h>

#include <yoke/core/rounding.hpp>

#include "stencil/compile/llvm/module.hpp"
#include "stencil/compile/marks.hpp"

namespace yoke::detail::llvm {
namespace {

constexpr auto npos = std::string_view::npos;

/// The words that may stand between an opcode and its first operand.
const std::set<std::string, std::less<>> flag_words{
    "nuw",    "nsw",  "nusw", "exact", "disjoint", "nneg",     "samesign", "inbounds", "volatile", "atomic",
    "fastcc", "nnan", "ninf", "nsz",   "arcp",     "contract", "afn",      "reassoc",  "fast"};

Instruction parse_instruction(std::string_view line) {
  Instruction instruction;
  instruction.parts = split(line, ',');
  const std::vector<std::string> words = split(instruction.parts.front(), ' ');
  auto word = words.begin();
  if (words.size() > 2 && words[1] == "=") {
    instruction.result = words[0];
    word += 2;
  }
  if (*word == "tail" || *word == "notail") ++word;
  instruction.opcode = *word++;
  while (word != words.end() && flag_words.contains(*word)) instruction.flags.push_back(*word++);
  if (instruction.opcode.ends_with("cmp")) instruction.flags.push_back(*word++);
  instruction.parts.front() = fmt::format("{}", fmt::join(word, words.end(), " "));
  std::erase_if(instruction.parts, [&](const std::string& part) {
    if (part.starts_with("align ")) instruction.alignment = std::stoi(part.substr(part.find(' ')));
    return part.empty() || part.starts_with("align ") || part.starts_with('!') || part.starts_with("addrspace(");
  });
  return instruction;
}

/// Decodes a string constant, in which a backslash is followed by two hexadecimal digits or by another backslash.
void add_bytes(const std::string& text, std::vector<std::string>& values) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = text[at] != '\\' ? 1 : text[at + 1] == '\\' ? 2 : 3;
    values.push_back(std::to_string(length == 3 ? std::stoi(text.substr(at + 1, 2), nullptr, 16) : text[at]));
    at += length;
  }
}

/// From its heading to its last instruction.
Function parse_function(std::string_view text) {
  const std::vector<std::string> lines = split(text, '\n');  // a switch's cases are in brackets, and so stay with it
  const std::vector<std::string> heading = split(lines.front(), ' ');
  const auto name = std::ranges::find_if(heading, [](const std::string& word) { return word.starts_with('@'); });
  // An entry without a label takes the first number that the parameter has left.
  Function function{split(inside(*name), ' ').back()};
  function.blocks.push_back({function.parameter == "%0" ? "%1" : "%0"});
  for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
    const std::string first = line->substr(0, line->find(' '));
    if (!first.ends_with(':')) {
      function.blocks.back().instructions.push_back(parse_instruction(*line));
      continue;
    }
    if (!function.blocks.back().instructions.empty()) function.blocks.emplace_back();
    function.blocks.back().label = '%' + first.substr(0, first.size() - 1);
  }
  return function;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  bool quoted = false;
  for (const char letter : text) {
    quoted = quoted != (letter == '"');
    if (!quoted) depth += std::string_view("([{<").find(letter) != npos ? 1 : 0;
    if (!quoted) depth -= std::string_view(")]}>").find(letter) != npos ? 1 : 0;
    if (letter == separator && depth == 0 && !quoted) {
      parts.emplace_back();
    } else if (letter != ' ' || !parts.back().empty()) {
      parts.back() += letter == '\n' ? ' ' : letter;
    }
  }
  std::erase(parts, "");
  return parts;
}

std::string_view inside(std::string_view text) {
  const std::size_t first = text.find_first_of("([{<") + 1;
  return text.substr(first, text.size() - first - 1);
}

Operand Operand::from(std::string_view text) {
  const std::vector<std::string> words = split(text, ' ');
  if (!words.back().starts_with('(')) return {words.front(), words.back()};
  // The only constant expression supported is `addrspacecast`, which leaves its operand as it is.
  if (words[words.size() - 2] != "addrspacecast") throw CannotLift{fmt::format("uses the constant {}", text)};
  const std::string_view cast = inside(words.back());
  return {"ptr", split(cast.substr(0, cast.rfind(" to ")), ' ').back()};
}

std::string Instruction::callee() const {
  const std::size_t at = parts.front().find('@');
  if (at == npos || parts.front().find(" asm ") != npos) throw CannotLift{"has assembly, or calls through a pointer"};
  return parts.front().substr(at + 1, parts.front().find('(', at) - at - 1);
}

std::vector<Operand> Instruction::arguments() const {
  const std::string call = split(parts.front().substr(parts.front().find('@')), ' ').front();
  std::vector<Operand> all;
  for (const std::string& argument : split(inside(call), ',')) all.push_back(Operand::from(argument));
  return all;
}

std::vector<std::string> Instruction::targets() const {
  constexpr std::string_view label = "label ";
  std::vector<std::string> all;
  for (const std::string& part : parts) {
    for (std::size_t at = part.find(label); at != npos; at = part.find(label, at + 1))
      all.push_back(part.substr(at + label.size(), part.find(' ', at + label.size()) - at - label.size()));
  }
  return all;
}

std::optional<Module> Module::for_processor(std::string_view text, std::string_view processor) {
  constexpr std::string_view start = "; ModuleID = ";
  const std::size_t at = text.find(fmt::format(R"("target-cpu"="{}")", processor));
  if (at == npos) return std::nullopt;
  const std::size_t begin = text.rfind(start, at);
  return Module(text.substr(begin, text.find(start, at) - begin));
}

std::optional<Function> Module::function(std::string_view name_start) const {
  constexpr std::string_view start = "\ndefine ";
  for (std::size_t at = text_.find(start); at != npos; at = text_.find(start, at + 1)) {
    const std::size_t name_at = text_.find_first_not_of('"', text_.find('@', at) + 1);
    if (!text_.substr(name_at).starts_with(name_start)) continue;
    const std::size_t body = text_.find("{\n", at);
    return parse_function(
        fmt::format("{}{}", text_.substr(at, body - at), text_.substr(body + 1, text_.find("\n}", body) - body - 1)));
  }
  return std::nullopt;
}

std::string_view Module::definition(const std::string& name) const {
  const std::string start = fmt::format("\n{} = ", name);
  const std::size_t at = text_.find(start);
  return at == npos ? "" : text_.substr(at + start.size(), text_.find('\n', at + 1) - at - start.size());
}

std::optional<Table> Module::table(const std::string& name) const {
  const std::vector<std::string> parts = split(definition(name), ',');
  if (parts.empty()) return std::nullopt;
  const std::vector<std::string> words = split(parts.front(), ' ');
  // The host can write to a `__constant__` variable, which is marked `externally_initialized`. `constexpr` variables
  // have that mark too, but those in a function or a class can be recognised by their name or linkage.
  const bool may_change = std::ranges::count(words, "externally_initialized") > 0 && !name.starts_with("@_ZZ") &&
                          words.front() != "linkonce_odr";
  if (std::ranges::count(words, "constant") == 0 || may_change) return std::nullopt;
  Table table;
  std::vector<std::string> left{words[words.size() - 2] + ' ' + words.back()};
  while (!left.empty()) {
    const Operand item = Operand::from(left.back());
    left.pop_back();
    if (item.value.starts_with('[') || item.value.starts_with('{')) {
      const std::vector<std::string> inner = split(inside(item.value), ',');
      left.insert(left.end(), inner.rbegin(), inner.rend());
      continue;
    }
    std::string element = item.type;
    while (element.starts_with('[')) element = layout_of(element).element;
    if (element == "ptr" || !layout_of(element).members.empty() || (!table.type.empty() && element != table.type))
      return std::nullopt;
    table.type = element;
    if (item.value.starts_with("c\"")) {
      add_bytes(item.value.substr(2, item.value.size() - 3), table.values);
    } else {
      table.values.insert(table.values.end(), layout_of(item.type).bytes / layout_of(element).bytes, item.value);
    }
  }
  return table;
}

Module::Layout Module::layout_of(const std::string& type) const {  // NOLINT(misc-no-recursion): as types nest
  if (type.starts_with('%')) return layout_of(split(definition(type), ' ').back());
  if (type.starts_with('[')) {
    const std::vector<std::string> words = split(inside(type), ' ');  // count x element
    const Layout element = layout_of(words.at(2));
    return {.bytes = std::stoll(words[0]) * element.bytes, .alignment = element.alignment, .element = words[2]};
  }
  if (const bool packed = type.starts_with("<{"); packed || type.starts_with('{')) {
    Layout layout;
    for (const std::string& part : split(inside(packed ? inside(type) : type), ',')) {
      const std::string member = split(part, ' ').front();
      const Layout inner = layout_of(member);
      const std::int64_t alignment = packed ? 1 : inner.alignment;
      layout.members.emplace_back(round_up(layout.bytes, alignment), member);
      layout.bytes = layout.members.back().first + inner.bytes;
      layout.alignment = std::max(layout.alignment, alignment);
    }
    layout.bytes = round_up(layout.bytes, layout.alignment);
    return layout;
  }
  const std::int64_t bytes = type == "float"                     ? 4
                             : type == "double" || type == "ptr" ? 8
                             : type.starts_with('i') ? std::bit_ceil(ceil_div(std::stoull(type.substr(1)), 8ULL))
                                                     : 0;
  if (bytes == 0 || bytes > 8) throw CannotLift{fmt::format("uses the type {}", type)};
  return {bytes, bytes};
}

}  // namespace yoke::detail::llvm
