#pragma once

// The solver's own fields and scalars. Every solve starts them afresh, so a user's checkpoint leaves them out.

#include <string>
#include <vector>

#include <yoke/stencil/step.hpp>

#include "solve/plan/problem.hpp"
#include "stencil/state.hpp"

namespace yoke::detail::solve {

struct Scalar : DeviceScalar<double> {
  Scalar() { scalar().is_scratch = true; }
};

struct Total : Reduction<double> {
  Total() { scalar().is_scratch = true; }

  /// This total as the plain Reduction that a stage takes as an argument.
  [[nodiscard]] const Reduction<double>& fed() const { return *this; }
};

/// `rule_at(End)` gives the kind of boundary rule for a side that is not periodic. A rule that takes a value gets zero.
template <class T, class RuleAt>
Field<T> scratch_field(const AnyGrid& grid, const Problem& problem, const std::string& name, RuleAt rule_at) {
  std::vector<Ends<T>> boundaries;
  for (const Axis& axis : std::span(problem.axes).last(problem.dimensions)) {
    if (axis.low == End::periodic) {
      boundaries.emplace_back(periodic);
    } else {
      boundaries.emplace_back(ValuedRule<T>{rule_at(axis.low), {}}, ValuedRule<T>{rule_at(axis.high), {}});
    }
  }
  const Field<T> field(grid, name, boundaries);
  field.state()->is_scratch = true;
  return field;
}

/// With zeros beyond its sides.
template <class T>
Field<T> scratch_field(const AnyGrid& grid, const Problem& problem, const std::string& name) {
  return scratch_field<T>(grid, problem, name, [](End /*end*/) { return SideRule::Kind::fixed; });
}

inline void append(std::vector<Action>& actions, const std::vector<Action>& more) {
  actions.insert(actions.end(), more.begin(), more.end());
}

/// Runs the actions once, without fusing, which would only cost memory.
inline void run_once(const std::vector<Action>& actions, StepOptions options) {
  options.depth = 1;
  Step(actions, options).run(1);
}

}  // namespace yoke::detail::solve
