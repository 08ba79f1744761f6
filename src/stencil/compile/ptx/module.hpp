#pragma once

// Reads the PTX that nvcc embeds in a program, as far as is needed to lift a functor out of it.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::detail::ptx {

/// A declaration, an instruction, a label or a brace.
struct Statement {
  std::string guard;                  ///< a predicate, perhaps after '!'
  std::vector<std::string> words;     ///< of `ld.global.f32`, or of `.reg .b32`, without their dots
  std::vector<std::string> operands;  ///< without spaces
  bool is_directive = false;
  bool is_label = false;  ///< which is then its one word

  [[nodiscard]] bool has(std::string_view word) const;
  [[nodiscard]] std::string opcode() const;
};

struct Function {
  std::string name;
  std::vector<Statement> result;  ///< none or one
  std::vector<Statement> parameters;
  std::vector<Statement> body;
};

bool is_number(const std::string& operand);

/// The names in `{a,b}` or `(a,b)`; or the operand itself.
std::vector<std::string> elements_of(const std::string& operand);

/// One translation unit, for one architecture.
class Module {
 public:
  /// The PTX for the newest architecture in nvcc's fat binary that is uncompressed and that `architecture` can run.
  static std::optional<Module> in_fat_binary(const void* fat_binary, int architecture);
  explicit Module(std::string_view text) : text_(text) {}

  /// The first kernel whose name starts so.
  [[nodiscard]] std::optional<Function> kernel(std::string_view name_start) const;
  /// None unless the module defines it.
  [[nodiscard]] std::optional<Function> function(const std::string& name) const;
  [[nodiscard]] std::optional<Statement> variable(const std::string& name) const;

 private:
  std::string_view text_;
};

}  // namespace yoke::detail::ptx
