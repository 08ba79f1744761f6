#pragma once

// Which halos a step's passes read and send.

#include "stencil/plan/pass_plan.hpp"

namespace yoke::detail {

/// Those that `depth` sweeps of a stage read in one pass.
FieldReaches halos_read(const StepGraph& graph, const StageNode& stage, int depth);

/// Those that a fused pass reads. A kernel needs none for a boundary, but a CPU reads that from memory.
FieldReaches halos_read(const StepGraph& graph, const Decomposition& split, const Group& group, bool on_host);

/// For each pass of a sequence, the halos of what it writes that are read before anything writes them again. It looks
/// through later turns of that sequence.
std::vector<FieldReaches> halos_sent(const StepGraph& graph, const PassPlan& plan, int sequence);

/// For each grid.
std::vector<Margins> plan_margins(const StepGraph& graph, const PassPlan& plan);

}  // namespace yoke::detail
