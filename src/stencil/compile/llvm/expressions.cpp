#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/demangle.hpp"
#include "stencil/compile/llvm/expressions.hpp"
#include "stencil/compile/marks.hpp"

namespace yoke::detail::llvm {
namespace {

using Patterns = std::map<std::string, std::string_view, std::less<>>;
using Name = std::function<std::string(const Operand&)>;

// In each pattern, {0}, {1} and {2} are the operands, {s0} and {s1} the first two with their signs, and {bits} their
// width.

const Patterns arithmetic{{"fadd", "{0} + {1}"},
                          {"fsub", "{0} - {1}"},
                          {"fmul", "{0} * {1}"},
                          {"fdiv", "{0} / {1}"},
                          {"fneg", "-{0}"},
                          {"add", "{0} + {1}"},
                          {"sub", "{0} - {1}"},
                          {"mul", "{0} * {1}"},
                          {"udiv", "{0} / {1}"},
                          {"urem", "{0} % {1}"},
                          {"sdiv", "{s0} / {s1}"},
                          {"srem", "{s0} % {s1}"},
                          {"and", "{0} & {1}"},
                          {"or", "{0} | {1}"},
                          {"xor", "{0} ^ {1}"},
                          {"freeze", "{0}"},
                          {"shl", "shifted_left({0}, {1})"},
                          {"lshr", "shifted_right({0}, {1})"},
                          {"ashr", "shifted_right({s0}, {1})"}};

const Patterns integer_tests{{"eq", "{0} == {1}"},   {"ne", "{0} != {1}"},    {"ult", "{0} < {1}"},
                             {"ule", "{0} <= {1}"},  {"ugt", "{0} > {1}"},    {"uge", "{0} >= {1}"},
                             {"slt", "{s0} < {s1}"}, {"sle", "{s0} <= {s1}"}, {"sgt", "{s0} > {s1}"},
                             {"sge", "{s0} >= {s1}"}};

const Patterns floating_tests{{"oeq", "{0} == {1}"},
                              {"olt", "{0} < {1}"},
                              {"ole", "{0} <= {1}"},
                              {"ogt", "{0} > {1}"},
                              {"oge", "{0} >= {1}"},
                              {"one", "{0} < {1} || {0} > {1}"},
                              {"une", "{0} != {1}"},
                              {"ult", "!({0} >= {1})"},
                              {"ule", "!({0} > {1})"},
                              {"ugt", "!({0} <= {1})"},
                              {"uge", "!({0} < {1})"},
                              {"ueq", "!({0} < {1} || {0} > {1})"},
                              {"uno", "{0} != {0} || {1} != {1}"},
                              {"ord", "{0} == {0} && {1} == {1}"}};

/// Each is wrapped in a cast to the result's type.
const Patterns conversions{{"trunc", "{0}"},   {"zext", "{0}"},    {"sext", "{s0}"},
                           {"fpext", "{0}"},   {"fptrunc", "{0}"}, {"uitofp", "{0}"},
                           {"sitofp", "{s0}"}, {"fptoui", "{0}"},  {"addrspacecast", "{0}"}};

const Patterns integer_intrinsics{
    {"umin", "std::min({0}, {1})"},
    {"umax", "std::max({0}, {1})"},
    {"smin", "std::min({s0}, {s1})"},
    {"smax", "std::max({s0}, {s1})"},
    {"abs", "{s0} < 0 ? 0 - {0} : {0}"},
    {"ctpop", "__builtin_popcountll({0})"},
    {"scmp", "({s0} > {s1}) - ({s0} < {s1})"},
    {"ucmp", "({0} > {1}) - ({0} < {1})"},
    {"ctlz", "{0} == 0 ? {bits} : __builtin_clzll({0}) - (64 - {bits})"},
    {"cttz", "{0} == 0 ? {bits} : __builtin_ctzll({0})"},
    {"bswap", "__builtin_bswap64({0}) >> (64 - {bits})"},
    {"uadd.sat", "{0} + std::min({1}, lowest<{bits}>(~{0}))"},
    {"usub.sat", "{0} > {1} ? {0} - {1} : 0"},
    {"fshl", "shifted_left({0}, {2} % {bits}) | shifted_right({1}, {bits} - {2} % {bits})"},
    {"fshr", "shifted_left({0}, {bits} - {2} % {bits}) | shifted_right({1}, {2} % {bits})"}};

/// Those that the compiler has a built-in function for, under C's name.
const Patterns floating_intrinsics{
    {"fabs", "fabs"},           {"sqrt", "sqrt"},   {"fma", "fma"},     {"minnum", "fmin"}, {"maxnum", "fmax"},
    {"copysign", "copysign"},   {"floor", "floor"}, {"ceil", "ceil"},   {"trunc", "trunc"}, {"rint", "rint"},
    {"nearbyint", "nearbyint"}, {"round", "round"}, {"ldexp", "ldexp"}, {"exp", "exp"},     {"exp2", "exp2"},
    {"exp10", "exp10"},         {"log", "log"},     {"log2", "log2"},   {"log10", "log10"}};

constexpr int division_cost = 12;
constexpr int call_cost = 40;

std::string filled(std::string_view pattern, std::vector<Operand> operands, const Name& name) {
  operands.resize(3, operands.front());
  const auto signed_at = [&](int position) { return with_sign(operands[position].type, name(operands[position])); };
  return fmt::format(fmt::runtime(pattern), name(operands[0]), name(operands[1]), name(operands[2]),
                     fmt::arg("s0", signed_at(0)), fmt::arg("s1", signed_at(1)),
                     fmt::arg("bits", integer_bits(operands[0].type)));
}

Expression typed(const std::string& type, const std::string& text, int cost = 1) {
  if (type == "ptr") return {type, text, cost};
  const std::string value = fmt::format("{}({})", cpp_type(type), text);
  const int bits = integer_bits(type);
  return {type, bits % 32 != 0 ? fmt::format("lowest<{}>({})", bits, value) : value, cost};
}

[[noreturn]] void refuse(const Instruction& instruction) {
  throw CannotLift{fmt::format("uses the instruction {}", instruction.opcode)};
}

Expression convert(const Instruction& instruction, const Name& name) {
  const std::string& text = instruction.parts.front();
  const Operand from = Operand::from(text.substr(0, text.rfind(" to ")));
  const std::string to = split(text.substr(text.rfind(" to ") + 4), ' ').front();
  if (instruction.opcode == "bitcast") return {to, fmt::format("as<{}>(bits({}))", cpp_type(to), name(from)), 0};
  if (instruction.opcode == "fptosi")
    return typed(to, fmt::format("s{}({})", integer_bits(to) > 32 ? 64 : 32, name(from)));
  if (!conversions.contains(instruction.opcode)) refuse(instruction);
  const bool is_free = from.type == "ptr" || (integer_bits(from.type) > 0 && integer_bits(to) > 0);
  return typed(to, filled(conversions.at(instruction.opcode), {from}, name), is_free ? 0 : 1);
}

/// Lifts a call into the maths library, which the run-time compiler links too. Only functions that take no pointers are
/// accepted.
Expression call_library(const std::string& callee, const std::string& type, const std::vector<Operand>& arguments,
                        const Name& name) {
  const auto is_pointer = [](const Operand& argument) { return argument.type == "ptr"; };
  if (!callee.starts_with("__ocml_") || std::ranges::any_of(arguments, is_pointer))
    throw CannotLift{fmt::format("calls {}", demangle(callee.c_str()))};
  std::vector<std::string> types;
  std::vector<std::string> values;
  for (const Operand& argument : arguments) {
    types.push_back(cpp_type(argument.type));
    values.push_back(name(argument));
  }
  // Declare it under another name, because the compiler's headers declare it with other integer types.
  return {
      type, fmt::format("lifted{}({})", callee, fmt::join(values, ", ")), call_cost,
      fmt::format("__device__ {} lifted{}({}) asm(\"{}\");\n", cpp_type(type), callee, fmt::join(types, ", "), callee)};
}

/// An intrinsic's name without its prefix and its types: "usub.sat" for llvm.usub.sat.i32.
std::string stem_of(const std::string& intrinsic) {
  std::vector<std::string> words = split(intrinsic, '.');
  std::erase_if(words, [](const std::string& word) {
    return word == "llvm" ||
           (word.find_first_of("if") == 0 && word.find_first_not_of("0123456789", 1) == std::string::npos);
  });
  return fmt::format("{}", fmt::join(words, "."));
}

Expression call(const Instruction& instruction, const Name& name) {
  const std::string callee = instruction.callee();
  const std::vector<Operand> arguments = instruction.arguments();
  const std::string& text = instruction.parts.front();
  const std::string type = split(text.substr(0, text.find('@')), ' ').back();
  if (callee.starts_with("llvm.is.fpclass."))
    return typed(type, fmt::format("is_in_class<{}>({})", arguments[1].value, name(arguments[0])));
  const std::string stem = callee.starts_with("llvm.") ? stem_of(callee) : "";
  if (integer_intrinsics.contains(stem)) return typed(type, filled(integer_intrinsics.at(stem), arguments, name));
  const auto builtin = floating_intrinsics.find(stem);
  if (builtin == floating_intrinsics.end()) return call_library(callee, type, arguments, name);
  std::vector<std::string> values;
  std::ranges::transform(arguments, std::back_inserter(values), name);
  const bool is_slow = stem == "sqrt" || stem.starts_with("exp") || stem.starts_with("log");
  return typed(type,
               fmt::format("__builtin_{}{}({})", builtin->second, type == "float" ? "f" : "", fmt::join(values, ", ")),
               is_slow ? division_cost : 1);
}

}  // namespace

int integer_bits(const std::string& type) { return type.starts_with('i') ? std::stoi(type.substr(1)) : 0; }

std::string cpp_type(const std::string& type) {
  if (type == "float" || type == "double") return type == "float" ? "f32" : "f64";
  if (type == "ptr") return "std::byte*";
  if (integer_bits(type) == 0 || integer_bits(type) > 64) throw CannotLift{fmt::format("uses the type {}", type)};
  return integer_bits(type) > 32 ? "u64" : "u32";
}

std::optional<std::int64_t> integer_in(const Operand& operand) {
  if (operand.value == "true" || operand.value == "false") return operand.value == "true" ? 1 : 0;
  std::int64_t number = 0;
  const char* const end = operand.value.data() + operand.value.size();
  return std::from_chars(operand.value.data(), end, number).ptr == end ? std::optional(number) : std::nullopt;
}

std::string literal(const Operand& operand) {
  const auto& [type, value] = operand;
  if (value == "undef" || value == "poison" || value == "null" || value == "zeroinitializer")
    return type == "ptr" ? "nullptr" : cpp_type(type) + "(0)";
  if (const std::optional<std::int64_t> number = integer_in(operand); number && integer_bits(type) > 0) {
    const std::string word = cpp_type(type);
    return fmt::format("{}({:#x}ULL)", word, static_cast<std::uint64_t>(*number) & ~0ULL >> (64 - integer_bits(type)));
  }
  // A float is written as a double: in decimal if that is exact, and else as its bits.
  std::uint64_t bits = 0;
  double number = 0;
  const char* const end = value.data() + value.size();
  if (value.starts_with("0x") && std::from_chars(value.data() + 2, end, bits, 16).ptr == end)
    return fmt::format("{}(__builtin_bit_cast(f64, {:#x}ULL))", cpp_type(type), bits);
  if (std::from_chars(value.data(), end, number).ptr != end)
    throw CannotLift{fmt::format("uses the constant {}", value)};
  return fmt::format("{}(__builtin_bit_cast(f64, {:#x}ULL))", cpp_type(type), std::bit_cast<std::uint64_t>(number));
}

std::string with_sign(const std::string& type, const std::string& text) {
  return fmt::format("with_sign<{}>({})", integer_bits(type), text);
}

Expression lift_expression(const Instruction& instruction, const Name& name) {
  static const std::set<std::string> licences{"arcp", "contract", "afn", "reassoc", "fast"};
  if (std::ranges::any_of(instruction.flags, [](const std::string& flag) { return licences.contains(flag); }))
    throw CannotLift{"lets the compiler contract or reorder its arithmetic"};
  const std::string& opcode = instruction.opcode;
  if (opcode == "call") return call(instruction, name);
  if (opcode == "select") {
    return typed(
        instruction.operand(1).type,
        filled("{0} != 0 ? {1} : {2}", {instruction.operand(0), instruction.operand(1), instruction.operand(2)}, name));
  }
  if (instruction.parts.size() == 1 && instruction.parts.front().find(" to ") != std::string::npos)
    return convert(instruction, name);
  if (!arithmetic.contains(opcode) && !opcode.ends_with("cmp")) refuse(instruction);

  std::vector<Operand> operands{instruction.operand(0)};
  if (instruction.parts.size() > 1) operands.push_back(Operand::from(operands[0].type + ' ' + instruction.parts[1]));
  if (opcode.ends_with("cmp")) {
    const Patterns& tests = opcode == "icmp" ? integer_tests : floating_tests;
    if (!tests.contains(instruction.flags.back())) refuse(instruction);
    return typed("i1", filled(tests.at(instruction.flags.back()), operands, name));
  }
  const bool divides = (opcode.ends_with("div") || opcode.ends_with("rem")) && !integer_in(operands.back());
  return typed(operands[0].type, filled(arithmetic.at(opcode), operands, name),
               divides                                  ? division_cost
               : opcode == "fneg" || opcode == "freeze" ? 0
                                                        : 1);
}

}  // namespace yoke::detail::llvm
