#pragma once

// Which halos a step's passes read and send.

#include "stencil/plan/pass_plan.hpp"

namespace yoke::detail {

/// The halos that `depth` sweeps of a stage read in one pass.
FieldReaches halos_read(const StepGraph& graph, const StageNode& stage, int depth);

/// The halos that a fused pass reads. A GPU kernel applies boundary rules itself, whereas a CPU reads their values from
/// the halo.
FieldReaches halos_read(const StepGraph& graph, const Decomposition& split, const Group& group, bool on_host);

/// For each pass of a sequence, the halos that it must send: those of the fields that it writes which are read before
/// the fields are written again, in this turn of the sequence or a later one.
std::vector<FieldReaches> halos_sent(const StepGraph& graph, const PassPlan& plan, int sequence);

/// The margins that each grid's layout needs.
std::vector<Margins> plan_margins(const StepGraph& graph, const PassPlan& plan);

}  // namespace yoke::detail
