#pragma once

// Turns a function's PTX back into C++: a variable for each register, and a statement for each instruction.

#include <map>
#include <set>

#include "stencil/compile/ptx/lift_instruction.hpp"

namespace yoke::detail {

/// The functions and tables that a kernel uses, each lifted once.
struct LiftedModule {
  const ptx::Module& module;
  std::string definitions;
  std::map<std::string, std::string> names;  ///< from PTX names to C++ names
};

class FunctionLifter {
 public:
  /// `constants` is a kernel's one parameter, which lifted code finds at a pointer of that name.
  FunctionLifter(LiftedModule& module, const ptx::Function& function, std::string constants = "");

  /// Appends the statement. Throws CannotLift.
  void add(const ptx::Statement& statement);
  void add_text(const std::string& text) { body_ += "  " + text + '\n'; }
  [[nodiscard]] const std::string& body() const { return body_; }

  [[nodiscard]] std::string value(const std::string& operand);
  [[nodiscard]] int register_bits(const std::string& operand) const;
  /// What a register holds, if the function gives it only one value and that is a number.
  [[nodiscard]] std::optional<std::int64_t> constant(const std::string& operand) const;
  /// False once the lifter has seen a loop, a call or a memory access, any of which could go wrong on arbitrary values.
  [[nodiscard]] bool takes_any_values() const { return takes_any_values_; }

  /// The offsets in `constants` that it reads through `member`.
  [[nodiscard]] const std::set<int>& words_read() const { return words_read_; }

 private:
  struct Variable {
    std::string name;
    int bits = 0;  ///< 0 for an array of bytes
  };

  [[nodiscard]] const Variable* find(const std::string& name) const;
  std::string declare_bytes(const ptx::Statement& declaration);
  void declare(const ptx::Statement& declaration);
  std::string instruction(const ptx::Statement& statement);
  std::string address(const ptx::Statement& access, const std::string& operand);
  [[nodiscard]] std::optional<int> member_offset(const ptx::Statement& access) const;
  std::string load_or_store(const ptx::Statement& access);
  std::string call(const ptx::Statement& statement);
  std::string table(const std::string& name);
  std::string function(const std::string& name);

  LiftedModule& module_;
  const ptx::Function& function_;
  std::string constants_;
  std::vector<std::map<std::string, Variable>> scopes_{1};
  std::map<std::string, std::optional<std::int64_t>> constant_registers_;
  std::set<std::string> constant_bases_;  ///< registers that only ever hold the address of `constants`
  std::set<int> words_read_;
  std::set<std::string> labels_;
  int variables_ = 0;
  bool takes_any_values_ = true;
  std::string body_;
};

}  // namespace yoke::detail
