#pragma once

// Splits a step's actions into a StepGraph, which is plain data for planning, and the objects that the graph refers to
// by number.

#include <map>
#include <memory>
#include <vector>

#include <yoke/stencil/action.hpp>

#include "stencil/plan/step_graph.hpp"
#include "stencil/state.hpp"

namespace yoke::detail {

/// Where a register's value comes from when a run starts. With no pointer set, it is `constant`.
struct Register {
  std::shared_ptr<ScalarState> scalar;
  std::shared_ptr<ParameterState> parameter;
  double constant = 0;
  bool is_input = false;    ///< the step reads it before it changes it
  bool is_changed = false;  ///< the step feeds or assigns it
};

/// Register 0 is always zero. It stands for the operands that an operation does not have.
class Registers : public std::vector<Register> {
 public:
  Registers() : std::vector<Register>(1) {}

  int of(const std::shared_ptr<ScalarState>& scalar);
  /// Appends code that evaluates a formula, and returns the register that holds its value. With `is_test`, comparing an
  /// infinite value leaves the test undecided, as comparing NaN does.
  int compile(const Formula& formula, ScalarCode& code, bool is_test = false);
  int add(Register added = {});

  /// The initial value of each register. Throws InputError if an input has no value yet, or has one that depends on the
  /// split.
  [[nodiscard]] std::vector<double> values() const;
};

struct BoundStep {
  StepGraph graph;
  std::vector<std::shared_ptr<GridState>> grids;
  std::vector<std::shared_ptr<FieldState>> fields;
  std::vector<int> changed_fields;
  std::vector<StageAction> stages;
  std::vector<PointAction> points;
  std::vector<GatherAction> gathers;
  std::map<int, decltype(LoopAction::failure)> failures;  ///< by sequence
  Registers registers;

  [[nodiscard]] const Team& team() const { return grids.front()->team; }
  [[nodiscard]] const std::vector<Stream>& streams() const { return grids.front()->streams; }
  [[nodiscard]] std::vector<Decomposition> splits() const;
  /// In order of first use, each once.
  [[nodiscard]] std::vector<std::shared_ptr<ParameterState>> parameters() const;
  [[nodiscard]] std::vector<std::shared_ptr<TracesState>> traces() const;
  /// Makes exact any sum that an action created after this step reads. Returns true if that changed anything.
  bool update_exactness();
};

/// Throws InputError if the actions do not make a valid step.
BoundStep bind_step(const std::vector<Action>& actions);

}  // namespace yoke::detail
