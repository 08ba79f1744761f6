#pragma once

// Reads the text of LLVM's IR that yoke-add-probes leaves in a program, as far as is needed to lift a functor from it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::detail::llvm {

/// Splits at each separator that is outside brackets and quotes, and drops empty parts.
std::vector<std::string> split(std::string_view text, char separator);
/// What is between the first opening bracket of any kind and the last character.
std::string_view inside(std::string_view text);

struct Operand {
  std::string type;  ///< "ptr" for all pointers
  std::string value;

  /// From a type, any attributes, and a value.
  static Operand from(std::string_view text);
};

struct Instruction {
  std::string result;  ///< empty if it has none
  std::string opcode;
  std::vector<std::string> flags;  ///< such as nsw and fast, and a comparison's condition
  std::vector<std::string> parts;  ///< the rest, between commas, without alignment and metadata
  int alignment = 1;

  [[nodiscard]] Operand operand(std::size_t part) const { return Operand::from(parts.at(part)); }
  /// Of a call.
  [[nodiscard]] std::string callee() const;
  [[nodiscard]] std::vector<Operand> arguments() const;
  /// Of a branch or a switch, whose default comes first.
  [[nodiscard]] std::vector<std::string> targets() const;
};

struct Block {
  std::string label;  ///< as instructions name it
  std::vector<Instruction> instructions;
};

struct Function {
  std::string parameter;  ///< a probe has one
  std::vector<Block> blocks;
};

/// A constant array of numbers of one type.
struct Table {
  std::string type;
  std::vector<std::string> values;
};

/// One translation unit, for one architecture.
class Module {
 public:
  /// Returns nothing if the text has no module for that processor.
  static std::optional<Module> for_processor(std::string_view text, std::string_view processor);

  /// The first function whose name starts so.
  [[nodiscard]] std::optional<Function> function(std::string_view name_start) const;
  /// Returns nothing unless the variable is a constant array of numbers that nothing can change.
  [[nodiscard]] std::optional<Table> table(const std::string& name) const;

  struct Layout {
    std::int64_t bytes = 0;
    std::int64_t alignment = 1;
    std::vector<std::pair<std::int64_t, std::string>> members;  ///< of a struct: their offsets and types
    std::string element;                                        ///< of an array
  };
  /// Throws CannotLift for a vector.
  [[nodiscard]] Layout layout_of(const std::string& type) const;

 private:
  explicit Module(std::string_view text) : text_(text) {}

  /// What follows "name = " at the start of a line.
  [[nodiscard]] std::string_view definition(const std::string& name) const;

  std::string_view text_;
};

}  // namespace yoke::detail::llvm
