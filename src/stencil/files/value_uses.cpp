#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "stencil/files/value_uses.hpp"

namespace yoke::detail {
namespace {

/// The names of the operations that a user can write, in the order of `Operation`.
constexpr std::array operation_names{"+",   "-",   "*", "/",  "negation", "abs", "root",
                                     "min", "max", "<", "<=", "&&",       "||",  "where"};
static_assert(operation_names.size() == static_cast<std::size_t>(Operation::copy));

}  // namespace

ValueUses::ValueUses(const BoundStep& step) : registers_(step.registers) {
  for (std::size_t stage = 0; stage < step.stages.size(); ++stage)
    add_stage(step.stages[stage], step.graph.stages[stage]);
  for (const Sequence& sequence : step.graph.sequences) {
    if (!sequence.test.empty()) add_terms(sequence.test, sequence.test.back().target, "the test of a loop");
    for (const Node& node : sequence.nodes) {
      const auto* assign = std::get_if<node::Assign>(&node);
      if (assign == nullptr) continue;
      add_terms(assign->code, assign->code.back().target, "the target of an assign");
      add_terms(assign->code, assign->code.back().a, "the formula of an assign");
    }
  }
}

std::string ValueUses::of(const Claimable& value) const { return fmt::format("{}", fmt::join(uses_.at(&value), "; ")); }

void ValueUses::add_stage(const StageAction& action, const StageNode& stage) {
  std::vector<std::string> fields;
  for (const Binding& binding : action.bindings) {
    if (binding.field) fields.push_back(binding.field->name);
  }
  for (int position = 0; position < stage.operands.size; ++position) {
    const Binding& binding = action.bindings[position];
    const std::string place = fmt::format("parameter {} of a stage on {}", position + 1, fmt::join(fields, ", "));
    if (binding.parameter) uses_[binding.parameter.get()].insert(place);
    if (stage.operands[position].role == Role::reduction) uses_[binding.formula->scalar.get()].insert(place);
    if (stage.operands[position].role == Role::scalar) add_terms(stage.code, stage.arguments[position], place);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): a formula is a tree
void ValueUses::add_terms(const ScalarCode& code, int result, const std::string& place) {
  const Register& source = registers_[result];
  if (source.parameter) uses_[source.parameter.get()].insert(place);
  if (source.scalar) uses_[source.scalar.get()].insert(place);
  const auto op = std::ranges::find(code, result, &ScalarOp::target);
  if (source.scalar || op == code.end()) return;
  if (op->operation == Operation::copy) return add_terms(code, op->a, place);
  const char* name = operation_names.at(static_cast<std::size_t>(op->operation));
  int number = 0;
  for (const int operand : {op->a, op->b, op->c})
    add_terms(code, operand, fmt::format("operand {} of {} in {}", ++number, name, place));
}

}  // namespace yoke::detail
