#pragma once

#include <functional>

#include "stencil/compile/marks.hpp"
#include "stencil/compile/ptx/module.hpp"

namespace yoke::detail {

/// How the function that is being lifted names things.
struct OperandNames {
  /// A register's variable, a number, or the address of a symbol.
  std::function<std::string(const std::string& operand)> value;
  /// 1 for a predicate, and 0 for what is not a register.
  std::function<int(const std::string& operand)> register_bits;
};

/// 32 for "f32", 1 for "pred", and 0 for a word that names no type.
int bits_of_type(const std::string& type);

/// C++ with the meaning of an instruction that touches only registers. The common ones become operators, so that the
/// compiler can fold and move them; the rest stay as they are, in `asm`.
std::string lift_arithmetic(const ptx::Statement& instruction, const OperandNames& names);

}  // namespace yoke::detail
