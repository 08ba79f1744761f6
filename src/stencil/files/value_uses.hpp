#pragma once

#include <map>
#include <set>
#include <string>

#include "stencil/bound_step.hpp"

namespace yoke::detail {

/// Describes where a step uses each parameter, scalar and reduction. They have no names, so a checkpoint identifies
/// them by these descriptions. The wording is therefore part of the file format, and depends on neither the compiler
/// nor the order of the actions.
class ValueUses {
 public:
  explicit ValueUses(const BoundStep& step);

  /// Such as "operand 1 of * in parameter 2 of a stage on u, v; the target of an assign".
  [[nodiscard]] std::string of(const Claimable& value) const;

 private:
  void add_stage(const StageAction& action, const StageNode& stage);
  /// Adds the terms of the formula whose value `code` leaves in the register `result`.
  void add_terms(const ScalarCode& code, int result, const std::string& place);

  const Registers& registers_;
  std::map<const Claimable*, std::set<std::string>> uses_;
};

}  // namespace yoke::detail
