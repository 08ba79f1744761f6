#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "stencil/compile/ptx/lift_instruction.hpp"

namespace yoke::detail {
namespace {

using Table = std::map<std::string, std::string_view, std::less<>>;

// Each table is by an opcode without its type. {0}, {1} and {2} are the sources.

/// Only rounding to nearest, without contraction or flushing, is what C++ does.
const Table floating{{"add.rn", "{0} + {1}"},
                     {"sub.rn", "{0} - {1}"},
                     {"mul.rn", "{0} * {1}"},
                     {"div.rn", "{0} / {1}"},
                     {"rcp.rn", "1 / {0}"},
                     {"sqrt.rn", "std::sqrt({0})"},
                     {"fma.rn", "std::fma({0}, {1}, {2})"},
                     {"neg", "-{0}"},
                     {"abs", "std::fabs({0})"},
                     {"min", "std::fmin({0}, {1})"},
                     {"max", "std::fmax({0}, {1})"}};

/// These treat their sources as unsigned, so that overflow wraps. `1U *` keeps short ones from being promoted to int.
const Table wrapping{
    {"add", "{0} + {1}"}, {"sub", "{0} - {1}"}, {"mul.lo", "1U * {0} * {1}"}, {"mad.lo", "1U * {0} * {1} + {2}"},
    {"neg", "0 - {0}"},   {"and", "{0} & {1}"}, {"or", "{0} | {1}"},          {"xor", "{0} ^ {1}"},
    {"not", "~{0}"}};

const Table ordered{{"min", "std::min({0}, {1})"}, {"max", "std::max({0}, {1})"}};

const Table logical{
    {"and", "{0} && {1}"}, {"or", "{0} || {1}"}, {"xor", "{0} != {1}"}, {"not", "!{0}"}, {"mov", "{0}"}};

const Table comparisons{{"eq", "{0} == {1}"},
                        {"lt", "{0} < {1}"},
                        {"le", "{0} <= {1}"},
                        {"gt", "{0} > {1}"},
                        {"ge", "{0} >= {1}"},
                        {"ne", "{0} < {1} || {0} > {1}"},
                        {"neu", "{0} != {1}"},
                        {"ltu", "!({0} >= {1})"},
                        {"leu", "!({0} > {1})"},
                        {"gtu", "!({0} <= {1})"},
                        {"geu", "!({0} < {1})"},
                        {"equ", "!({0} < {1} || {0} > {1})"},
                        {"nan", "{0} != {0} || {1} != {1}"},
                        {"num", "{0} == {0} && {1} == {1}"}};

/// The instructions that only compute their first operand from the others, and perhaps a carry.
const std::set<std::string, std::less<>> arithmetic{
    "abs", "add", "addc",  "bfe",  "bfi",  "bfind", "bmsk",  "brev", "clz",   "cnot",  "copysign", "cos",
    "cvt", "div", "dp2a",  "dp4a", "ex2",  "fma",   "lg2",   "lop3", "mad",   "mad24", "madc",     "max",
    "min", "mul", "mul24", "neg",  "popc", "prmt",  "rcp",   "rem",  "rsqrt", "sad",   "set",      "setp",
    "shf", "sin", "slct",  "sqrt", "sub",  "subc",  "szext", "tanh", "testp"};

bool is_float(const std::string& type) { return type == "f32" || type == "f64"; }
bool is_integer(const std::string& type) { return bits_of_type(type) > 1 && type.front() != 'f'; }

/// As words.cuh names it.
std::string cpp_type(const std::string& type) {
  return is_float(type) || type.front() == 's' ? type : fmt::format("u{}", bits_of_type(type));
}

class ArithmeticLifter {
 public:
  ArithmeticLifter(const ptx::Statement& instruction, const OperandNames& names)
      : instruction_(instruction),
        words_(instruction.words),
        operands_(instruction.operands),
        names_(names),
        type_(words_.back()),
        stem_(fmt::format("{}", fmt::join(words_.begin(), words_.end() - 1, "."))) {}

  [[nodiscard]] std::string lift() const {
    if (operands_.size() < 2 || operands_.front().find('|') != std::string::npos) refuse();
    if (type_ == "pred" && logical.contains(stem_)) return assign(filled(logical.at(stem_), "pred"));
    if (bits_of_type(type_) <= 1) return as_inline_asm();
    if (stem_ == "mov") return move();
    if (stem_ == "selp") return assign(fmt::format("{} ? {} : {}", source(3, "pred"), raw(1), raw(2)));
    if (words_.front() == "cvt") return convert();
    if (words_.size() == 3 && words_.front() == "setp" && comparisons.contains(words_[1]) &&
        (is_float(type_) || is_integer(type_)))
      return assign(filled(comparisons.at(words_[1] == "ne" && !is_float(type_) ? "neu" : words_[1]), type_));
    if (is_float(type_) && floating.contains(stem_)) return result(filled(floating.at(stem_), type_), type_);
    return is_integer(type_) ? integer() : as_inline_asm();
  }

 private:
  [[noreturn]] void refuse() const { throw CannotLift{fmt::format("uses the instruction {}", instruction_.opcode())}; }

  [[nodiscard]] std::string source(std::size_t position, const std::string& type) const {
    const std::string value = names_.value(operands_.at(position));
    return fmt::format("{}({})", type == "pred" ? "bool" : "as<" + cpp_type(type) + '>', value);
  }
  [[nodiscard]] std::string raw(std::size_t position) const { return source(position, 'b' + type_.substr(1)); }

  [[nodiscard]] std::string filled(std::string_view pattern, const std::string& type) const {
    const auto at = [&](std::size_t position) { return position < operands_.size() ? source(position, type) : ""; };
    return fmt::format(fmt::runtime(pattern), at(1), at(2), at(3));
  }

  [[nodiscard]] std::string assign(const std::string& value) const {
    return fmt::format("{} = {};", names_.value(operands_.front()), value);
  }
  [[nodiscard]] std::string result(const std::string& value, const std::string& type) const {
    return assign(fmt::format("bits({}({}))", cpp_type(type), value));
  }

  [[nodiscard]] std::string integer() const {
    const std::string natural = 'u' + type_.substr(1);
    if (wrapping.contains(stem_)) return result(filled(wrapping.at(stem_), natural), natural);
    if (ordered.contains(stem_)) return result(filled(ordered.at(stem_), type_), type_);
    if (stem_ == "abs") return result(fmt::format("{0} < 0 ? 0 - {1} : {1}", source(1, type_), raw(1)), natural);
    if (stem_ == "shl") return result(fmt::format("shifted_left({}, {})", raw(1), source(2, "u32")), natural);
    if (stem_ == "shr") return result(fmt::format("shifted_right({}, {})", source(1, type_), source(2, "u32")), type_);
    if (bits_of_type(type_) > 32) return as_inline_asm();
    const std::string product =
        fmt::format("{0}64({1}) * {2}", type_.front(), source(1, type_), operands_.size() > 2 ? source(2, type_) : "");
    if (stem_ == "mul.wide") return assign(product);
    if (stem_ == "mad.wide") return assign(fmt::format("{} + u64({})", source(3, "u64"), product));
    if (stem_ == "mul.hi") return result(fmt::format("{} >> {}", product, bits_of_type(type_)), type_);
    return as_inline_asm();
  }

  [[nodiscard]] std::string convert() const {
    const std::string& to = words_[words_.size() - 2];
    const bool exact = words_.size() == 3 && ((is_integer(to) && is_integer(type_)) || (to == "f64" && type_ == "f32"));
    const bool nearest =
        words_.size() == 4 && words_[1] == "rn" && is_float(to) && (is_float(type_) || is_integer(type_));
    return exact || nearest ? result(source(1, type_), to) : as_inline_asm();
  }

  /// It may pack registers into one, or unpack one.
  [[nodiscard]] std::string move() const {
    const std::vector<std::string> targets = ptx::elements_of(operands_[0]);
    const std::vector<std::string> sources = ptx::elements_of(operands_[1]);
    const auto part_bits = bits_of_type(type_) / std::max(targets.size(), sources.size());
    if (targets.size() == 1 && sources.size() == 1) return assign(raw(1));
    std::vector<std::string> parts;
    for (std::size_t part = 0; part < std::max(targets.size(), sources.size()); ++part) {
      if (sources.size() > 1) {
        parts.push_back(fmt::format("u64(u{}({})) << {}", part_bits, names_.value(sources[part]), part * part_bits));
      } else if (targets[part] != "_") {
        parts.push_back(
            fmt::format("{} = u{}({} >> {});", names_.value(targets[part]), part_bits, raw(1), part * part_bits));
      }
    }
    return sources.size() > 1 ? assign(fmt::format("{}", fmt::join(parts, " | ")))
                              : fmt::format("{}", fmt::join(parts, " "));
  }

  /// Keeps the instruction as inline assembly. `asm` has no constraint for predicates, so a predicate result goes
  /// through a 32-bit word.
  [[nodiscard]] std::string as_inline_asm() const {
    if (!arithmetic.contains(words_.front())) refuse();
    const auto constraint = [](int bits) { return bits == 64 ? 'l' : bits == 16 ? 'h' : 'r'; };
    const bool tests = names_.register_bits(operands_.front()) == 1;
    std::vector<std::string> slots{tests ? "p" : "%0"};
    std::vector<std::string> inputs;
    for (std::size_t position = 0; position < operands_.size(); ++position) {
      const std::string& operand = operands_[position];
      const int bits = names_.register_bits(operand);
      const bool is_number = ptx::is_number(operand);
      if (bits < 16 && !is_number && (position > 0 || !tests)) refuse();
      if (position == 0) continue;
      if (!is_number) inputs.push_back(fmt::format("\"{}\"({})", constraint(bits), names_.value(operand)));
      slots.push_back(is_number ? operand : fmt::format("%{}", inputs.size()));
    }
    const std::string text = fmt::format("{} {};", instruction_.opcode(), fmt::join(slots, ", "));
    const std::string target = names_.value(operands_.front());
    if (tests) {
      return fmt::format(
          R"({{ u32 word; asm("{{ .reg .pred p; {} selp.u32 %0, 1, 0, p; }}" : "=r"(word) : {}); {} = word; }})", text,
          fmt::join(inputs, ", "), target);
    }
    const bool carries =
        instruction_.has("cc") || words_.front() == "addc" || words_.front() == "subc" || words_.front() == "madc";
    return fmt::format(R"(asm{}("{}" : "={}"({}) : {});)", carries ? " volatile" : "", text,
                       constraint(names_.register_bits(operands_.front())), target, fmt::join(inputs, ", "));
  }

  const ptx::Statement& instruction_;
  const std::vector<std::string>& words_;
  const std::vector<std::string>& operands_;
  const OperandNames& names_;
  std::string type_;
  std::string stem_;
};

}  // namespace

int bits_of_type(const std::string& type) {
  if (type == "pred") return 1;
  for (const int bits : {8, 16, 32, 64}) {
    if (type.find_first_of("bsuf") == 0 && type.substr(1) == std::to_string(bits)) return bits;
  }
  return 0;
}

std::string lift_arithmetic(const ptx::Statement& instruction, const OperandNames& names) {
  return ArithmeticLifter(instruction, names).lift();
}

}  // namespace yoke::detail
