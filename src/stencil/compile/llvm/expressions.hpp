#pragma once

// C++ for the instructions of LLVM's IR that only work out a value. An integer is a u32 or a u64, as in words.cuh.

#include <functional>

#include "stencil/compile/llvm/module.hpp"

namespace yoke::detail::llvm {

/// Throws CannotLift for a type that is not a number or a pointer.
std::string cpp_type(const std::string& type);
/// The width of an integer type, or 0 for any other type.
int integer_bits(const std::string& type);
std::optional<std::int64_t> integer_in(const Operand& operand);
/// The C++ for a constant operand.
std::string literal(const Operand& operand);
/// An integer's value, as a signed one.
std::string with_sign(const std::string& type, const std::string& text);

struct Expression {
  std::string type;  ///< LLVM's
  std::string text;
  int cost = 1;             ///< roughly the instructions that it takes
  std::string declaration;  ///< of the function that it calls
};

/// `name` gives an operand's C++. Throws CannotLift.
Expression lift_expression(const Instruction& instruction, const std::function<std::string(const Operand&)>& name);

}  // namespace yoke::detail::llvm
