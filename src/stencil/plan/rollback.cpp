#include <algorithm>

#include "stencil/plan/pass_plan.hpp"

namespace yoke::detail {
namespace {

/// Above this size a step takes so long that the host can afford to check after each one, and the memory for a rollback
/// copy matters more.
constexpr std::int64_t most_rollback_bytes = std::int64_t{1} << 30;

bool fits_a_copy(const StepGraph& graph, const PassPlan& plan) {
  std::int64_t bytes = 0;
  for (int field = 0; field < std::ssize(graph.fields); ++field) {
    const std::int64_t cells = std::ranges::max(plan.splits[field].parts, {}, &Box<3>::cells).cells();
    if (changes(graph, field)) bytes += cells * static_cast<std::int64_t>(graph.fields[field].type.size);
  }
  return bytes <= most_rollback_bytes;
}

/// Running past the stopping step is safe on a CPU only if the step changes nothing but floats. Otherwise a functor
/// could divide by, or index with, an integer that it was never meant to see, and crash the process.
bool changes_only_floats(const StepGraph& graph) {
  for (int field = 0; field < std::ssize(graph.fields); ++field) {
    if (changes(graph, field) && graph.fields[field].number.kind != ElementType::Kind::floating) return false;
  }
  return true;
}

}  // namespace

bool changes(const StepGraph& graph, int field) {
  return std::ranges::any_of(graph.flattened(0), [&](const Node& node) {
    const auto* swap = std::get_if<node::Swap>(&node);
    return std::ranges::count(graph.written_by(node), field) > 0 ||
           (swap != nullptr && (swap->first == field || swap->second == field));
  });
}

Rollback choose_rollback(const StepGraph& graph, const PassPlan& plan, RunNeeds needs) {
  if (plan.scalars_on_devices) return Rollback::never;
  if (needs.tests && plan.runs_on_host && !changes_only_floats(graph)) return Rollback::never;
  if (const int stage = graph.only_stage(0); stage >= 0) {
    if (needs.tests && !graph.wants_exact_sums()) return Rollback::pin;
    const bool may_redo = needs.watches && graph.stages[stage].narrow_squares && plan.sequences.front().depth > 1;
    return (needs.tests || may_redo) && fits_a_copy(graph, plan) ? Rollback::pin : Rollback::never;
  }
  // Running ahead calls the user's sources for steps that may never happen. That is worth it only if it lets the step
  // be fused.
  const bool injects = std::ranges::any_of(graph.points, &PointsNode::injects);
  if (needs.tests && plan.is_one_fused_pass() && !graph.wants_exact_sums()) return Rollback::pin;
  return needs.tests && !injects && fits_a_copy(graph, plan) ? Rollback::copy : Rollback::never;
}

std::vector<int> count_copies(const StepGraph& graph, const PassPlan& plan, Rollback rollback) {
  std::vector<int> copies(graph.fields.size(), 1);
  for (const StageNode& stage : graph.stages) {
    for (const int field : stage.arguments_where([](Role role) { return role == Role::next; })) copies[field] = 2;
  }
  for (const pass::Fused* fused : plan.fused_passes()) {
    for (const auto& [origin, last] : unroll(graph, fused->group, fused->group.depth).results) copies[origin] = 2;
  }
  // With fused passes, a swap exchanges the spare buffers too, so both fields need the same number.
  for (std::size_t round = 0; round < copies.size() && !plan.fused_passes().empty(); ++round) {
    for (const Node& node : graph.flattened(0)) {
      if (const auto* swap = std::get_if<node::Swap>(&node))
        copies[swap->first] = copies[swap->second] = std::max(copies[swap->first], copies[swap->second]);
    }
  }
  for (int field = 0; field < std::ssize(copies) && rollback != Rollback::never; ++field)
    copies[field] += changes(graph, field) ? 1 : 0;
  return copies;
}

}  // namespace yoke::detail
