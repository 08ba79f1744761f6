#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "core/demangle.hpp"
#include "stencil/compile/ptx/lift_function.hpp"

// NOLINTBEGIN(misc-no-recursion): a function is lifted when a call of it is met

namespace yoke::detail {
namespace {

using ptx::is_number;

/// A floating-point number is written as its bits, after 0f or 0d.
std::uint64_t bits_of_number(const std::string& number) {
  const bool floating = number.size() > 2 && number.find_first_of("fFdD") == 1;
  if (!floating && number.find('.') != std::string::npos) throw CannotLift{"has assembly with a decimal fraction"};
  return floating ? std::stoull(number.substr(2), nullptr, 16) : std::stoull(number, nullptr, 0);
}

std::string identifier(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

std::string name_in(const ptx::Statement& declaration) {
  return declaration.operands.front().substr(0, declaration.operands.front().find('['));
}

/// The type in words.cuh for an array in any state space.
std::string bytes_type(const ptx::Statement& declaration) {
  const std::string& operand = declaration.operands.front();
  const int element_bytes = bits_of_type(declaration.words.back()) / 8;
  const std::size_t bracket = operand.find('[');
  const auto align = std::ranges::find(declaration.words, "align");
  return fmt::format("Bytes<{}, {}>",
                     element_bytes * (bracket == std::string::npos ? 1 : std::stoi(operand.substr(bracket + 1))),
                     align == declaration.words.end() ? element_bytes : std::stoi(align[1]));
}

}  // namespace

FunctionLifter::FunctionLifter(LiftedModule& module, const ptx::Function& function, std::string constants)
    : module_(module), function_(function), constants_(std::move(constants)) {
  bool follows_mark = false;  // and so receives a cell's word
  for (const ptx::Statement& statement : function.body) {
    if (statement.is_directive || statement.operands.empty()) continue;
    const bool is_read = std::exchange(follows_mark, statement.operands.front() == "yoke_read");
    if (statement.words.front() == "mov" && !constants_.empty() &&
        statement.operands[1] == name_in(function.parameters.front()))
      constant_bases_.insert(statement.operands.front());
    if (constant_registers_.contains(statement.operands.front())) constant_bases_.erase(statement.operands.front());
    for (const std::string& target : ptx::elements_of(statement.operands.front())) {
      const bool sets = statement.words.front() == "mov" && statement.guard.empty() && !is_read &&
                        is_number(statement.operands[1]) && !constant_registers_.contains(target);
      constant_registers_[target] =
          sets ? std::optional(static_cast<std::int64_t>(bits_of_number(statement.operands[1]))) : std::nullopt;
    }
  }
}

std::optional<std::int64_t> FunctionLifter::constant(const std::string& operand) const {
  if (is_number(operand)) return static_cast<std::int64_t>(bits_of_number(operand));
  const auto found = constant_registers_.find(operand);
  return found == constant_registers_.end() ? std::nullopt : found->second;
}

const FunctionLifter::Variable* FunctionLifter::find(const std::string& name) const {
  const Variable* innermost = nullptr;
  for (const auto& scope : scopes_) {
    if (const auto found = scope.find(name); found != scope.end()) innermost = &found->second;
  }
  return innermost;
}

int FunctionLifter::register_bits(const std::string& operand) const {
  const Variable* variable = find(operand);
  return variable != nullptr ? variable->bits : 0;
}

std::string FunctionLifter::value(const std::string& operand) {
  if (is_number(operand)) return fmt::format("{:#x}ULL", bits_of_number(operand));
  if (operand.starts_with('!')) return '!' + value(operand.substr(1));
  if (const Variable* variable = find(operand))
    return variable->bits > 0 ? variable->name : fmt::format("reinterpret_cast<u64>({}.at)", variable->name);
  // An address among a kernel's parameters is kept as an offset, so that the compiler still knows what it reads.
  if (!constants_.empty() && operand == name_in(function_.parameters.front())) return "0";
  return fmt::format("reinterpret_cast<u64>({})", table(operand));
}

void FunctionLifter::add(const ptx::Statement& statement) {
  const std::string& first = statement.words.front();
  if (statement.is_label) {
    if (!labels_.insert(first).second) throw CannotLift{"has assembly with labels of its own"};
    return add_text(fmt::format("label{}:;", identifier(first)));
  }
  if (statement.is_directive) return declare(statement);
  if (first == "{") scopes_.emplace_back();
  if (first == "}") scopes_.pop_back();
  if (first == "{" || first == "}") return add_text(first);
  const std::string text = instruction(statement);
  add_text(statement.guard.empty() ? text : fmt::format("if ({}) {{ {} }}", value(statement.guard), text));
}

std::string FunctionLifter::declare_bytes(const ptx::Statement& declaration) {
  const Variable& variable = scopes_.back()[name_in(declaration)] = {fmt::format("bytes{}", variables_++)};
  return bytes_type(declaration) + ' ' + variable.name;
}

void FunctionLifter::declare(const ptx::Statement& declaration) {
  const std::string& space = declaration.words.front();
  if (space == "pragma") return;
  if (space == "local" || space == "param") return add_text(declare_bytes(declaration) + ';');
  const int bits = bits_of_type(declaration.words.back());
  if (space != "reg" || declaration.words.size() != 2 || bits == 0)
    throw CannotLift{fmt::format("declares .{}", declaration.opcode())};
  std::vector<std::string> declared;
  for (const std::string& operand : declaration.operands) {
    const std::size_t range = operand.find('<');
    const int count = range == std::string::npos ? 1 : std::stoi(operand.substr(range + 1));
    for (int number = 0; number < count; ++number) {
      const std::string name = range == std::string::npos ? operand : operand.substr(0, range) + std::to_string(number);
      const Variable& variable = scopes_.back()[name] = {fmt::format("r{}", variables_++), bits};
      declared.push_back(variable.name + " = 0");
    }
  }
  add_text(fmt::format("{} {};", bits == 1 ? "bool" : fmt::format("u{}", bits), fmt::join(declared, ", ")));
}

std::string FunctionLifter::instruction(const ptx::Statement& statement) {
  const std::string& name = statement.words.front();
  const std::vector<std::string>& operands = statement.operands;
  if (name == "ret")
    return function_.result.empty() ? "return;" : "return " + find(name_in(function_.result.front()))->name + ';';
  if (name == "bra") {
    takes_any_values_ = takes_any_values_ && !labels_.contains(operands.front());
    return fmt::format("goto label{};", identifier(operands.front()));
  }
  if (name == "ld" || name == "st") return load_or_store(statement);
  if (name == "call") return call(statement);
  if (name == "cvta" && !statement.has("shared") &&
      !(statement.has("param") && (constants_.empty() || statement.has("to")))) {
    const std::string base = statement.has("param") ? fmt::format("reinterpret_cast<u64>({}) + ", constants_) : "";
    return fmt::format("{} = {}{};", value(operands[0]), base, value(operands[1]));
  }
  return lift_arithmetic(statement, {[this](const std::string& operand) { return value(operand); },
                                     [this](const std::string& operand) { return register_bits(operand); }});
}

std::string FunctionLifter::address(const ptx::Statement& access, const std::string& operand) {
  const std::size_t plus = std::min(operand.find('+'), operand.size() - 1);
  const std::string base = operand.substr(1, plus - 1);
  const std::string offset = operand[plus] == '+' ? operand.substr(plus + 1, operand.size() - plus - 2) : "0";
  const Variable* variable = find(base);
  if (variable != nullptr && variable->bits == 0) return fmt::format("{}.at + {}", variable->name, offset);
  if (access.has("param") && !constants_.empty())
    return fmt::format("{} + s64({}) + {}", constants_, value(base), offset);
  if (access.has("param")) throw CannotLift{"calls a function that takes the address of its parameter"};
  takes_any_values_ = false;
  return fmt::format("reinterpret_cast<std::byte*>({}) + {}", value(base), offset);
}

/// Where a load of four-byte words from the kernel's parameter starts, if that is known.
std::optional<int> FunctionLifter::member_offset(const ptx::Statement& access) const {
  if (constants_.empty() || access.words.front() != "ld" || !access.has("param") ||
      bits_of_type(access.words.back()) != 32)
    return std::nullopt;
  const std::string& operand = access.operands[1];
  const std::size_t plus = operand.find_first_of("+]");
  const std::string base = operand.substr(1, plus - 1);
  if (base != name_in(function_.parameters.front()) && !constant_bases_.contains(base)) return std::nullopt;
  return operand[plus] == '+' ? std::stoi(operand.substr(plus + 1)) : 0;
}

std::string FunctionLifter::load_or_store(const ptx::Statement& access) {
  static const std::set<std::string> plain{"ld", "st", "global", "nc", "local", "param", "const", "v2", "v4"};
  const std::string& type = access.words.back();
  const int bits = bits_of_type(type);
  const bool loads = access.words.front() == "ld";
  if (bits <= 1 ||
      !std::all_of(access.words.begin(), access.words.end() - 1, [](const auto& word) { return plain.contains(word); }))
    throw CannotLift{fmt::format("uses the instruction {}", access.opcode())};
  if (!loads && access.has("global")) throw CannotLift{"writes to memory of its own"};

  const std::string where = address(access, access.operands[loads ? 1 : 0]);
  const std::string word = fmt::format("{}{}", type.front() == 's' ? 's' : 'u', bits);
  std::string text = fmt::format("{{ {}std::byte* at = {};", loads ? "const " : "", where);
  int offset = 0;
  for (const std::string& element : ptx::elements_of(access.operands[loads ? 0 : 1])) {
    if (const std::optional<int> first = member_offset(access); first && element != "_") {
      words_read_.insert(*first + offset);
      text += fmt::format(" {} = bits(member<{}, {}>(at + {}));", value(element), word, *first + offset, offset);
    } else if (element != "_") {
      text += loads ? fmt::format(" {} = bits(load<{}>(at + {}));", value(element), word, offset)
                    : fmt::format(" store(at + {}, as<{}>({}));", offset, word, value(element));
    }
    offset += bits / 8;
  }
  return text + " }";
}

std::string FunctionLifter::call(const ptx::Statement& statement) {
  takes_any_values_ = false;
  const std::vector<std::string>& operands = statement.operands;
  const bool returns = operands.front().starts_with('(');
  const std::string callee = function(operands[returns ? 1 : 0]);
  std::vector<std::string> arguments;
  if (operands.back().starts_with('(') && operands.size() > (returns ? 2 : 1)) {
    for (const std::string& argument : ptx::elements_of(operands.back())) arguments.push_back(find(argument)->name);
  }
  const std::string result = returns ? find(ptx::elements_of(operands.front()).front())->name + " = " : "";
  return fmt::format("{}{}({});", result, callee, fmt::join(arguments, ", "));
}

/// Copies a constant table into the lifted code. Only tables that the compiler made, or that are local to a function,
/// are sure never to change, so any other variable is refused.
std::string FunctionLifter::table(const std::string& name) {
  if (const auto known = module_.names.find(name); known != module_.names.end()) return known->second;
  const bool is_constant =
      name.starts_with("__cudart_") || name.starts_with("__const") || name.starts_with('$') || name.starts_with("_ZZ");
  const std::optional<ptx::Statement> variable = is_constant ? module_.module.variable(name) : std::nullopt;
  const std::size_t equals = variable ? variable->operands.front().find("={") : std::string::npos;
  if (equals == std::string::npos || variable->words.back() != "b8")
    throw CannotLift{fmt::format("uses the variable {}", demangle(name.c_str()))};
  const std::string& declared = variable->operands.front();
  const std::string lifted = fmt::format("table{}", module_.names.size());
  module_.definitions +=
      fmt::format("alignas(16) __device__ const u8 {}{};\n", lifted, declared.substr(declared.find('[')));
  return module_.names[name] = lifted;
}

std::string FunctionLifter::function(const std::string& name) {
  if (const auto known = module_.names.find(name); known != module_.names.end()) return known->second;
  const std::optional<ptx::Function> callee = module_.module.function(name);
  if (!callee) throw CannotLift{fmt::format("calls {}", demangle(name.c_str()))};
  const std::string lifted = module_.names[name] = fmt::format("function{}", module_.names.size());

  FunctionLifter inner(module_, *callee);
  std::vector<std::string> parameters;
  for (const ptx::Statement& parameter : callee->parameters) parameters.push_back(inner.declare_bytes(parameter));
  for (const ptx::Statement& result : callee->result) inner.declare(result);
  const std::string heading = fmt::format("__device__ __attribute__((noinline)) {} {}({})",
                                          callee->result.empty() ? "void" : bytes_type(callee->result.front()), lifted,
                                          fmt::join(parameters, ", "));
  module_.definitions += heading + ";\n";
  for (const ptx::Statement& statement : callee->body) {
    if (std::ranges::count(statement.operands, "yoke_read") > 0)
      throw CannotLift{fmt::format("reads its neighbours in {}, which is not inlined", demangle(name.c_str()))};
    inner.add(statement);
  }
  module_.definitions += fmt::format("{} {{\n{}}}\n", heading, inner.body());
  return lifted;
}

}  // namespace yoke::detail

// NOLINTEND(misc-no-recursion)
