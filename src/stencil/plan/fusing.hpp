#pragma once

// Decides which of a sequence's passes are fused, and at what depth.

#include "stencil/plan/pass_plan.hpp"

namespace yoke::detail {

/// Replaces runs of the sequence's passes by fused ones, where that is possible and is either faster or was asked for.
/// Sets the sequence's depth, and records why each pass ends where it does. The caller must then plan what the new
/// passes send.
void fuse_passes(const StepGraph& graph, const std::vector<Decomposition>& splits, const PlanOptions& options,
                 int sequence, PassPlan& plan);

}  // namespace yoke::detail
