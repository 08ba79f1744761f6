#pragma once

#include <map>

#include "stencil/plan/pass_plan.hpp"

namespace yoke::detail {

/// Whether anything in the step needs the value of a scalar before the host has seen it.
bool needs_scalars_on_devices(const StepGraph& graph);

/// Places a sequence's totals and scalar arithmetic between its other passes, in as few scalar passes as their
/// dependencies allow. Call `before` for each node just before adding that node's pass.
///
/// A reduction is totalled when something reads it, or else at the end of the sequence. Stages read copies of scalars,
/// so arithmetic can move across any stage that does not feed it.
class ScalarPlacer {
 public:
  ScalarPlacer(const StepGraph& graph, std::vector<Pass>& passes) : graph_(graph), passes_(passes) {}

  void before(const Node& node);
  void finish(int sequence);

 private:
  void before_stage(const StageNode& stage);
  void before_loop(int sequence);
  void add(const ScalarCode& code);
  void total_what_is_read(const ScalarCode& code);
  void total(int reduction);
  void flush();

  const StepGraph& graph_;
  std::vector<Pass>& passes_;
  /// For each reduction with terms that have not been totalled, the last pass that fed it.
  std::map<int, int> last_feeders_;
  ScalarCode pending_;
  int earliest_ = 0;  ///< the first place among the passes where the pending code may run
  int latest_scalars_ = -1;
  bool changes_scalars_ = false;
};

}  // namespace yoke::detail
