#include <algorithm>

#include <fmt/format.h>

#include "stencil/plan/pass_plan.hpp"

namespace yoke::detail {
namespace {

std::string describe_sends(const StepGraph& graph, const PassPlan& plan, const FieldReaches& sends) {
  std::vector<std::string> sent;
  for (const auto& [field, reach] : sends) {
    if (plan.needs_transport(field, reach))
      sent.push_back(fmt::format("\"{}\" {} deep", graph.fields[field].name, reach.widest()));
  }
  return sent.empty() ? "" : fmt::format(", then sends {}", fmt::join(sent, " and "));
}

/// A stage, points or a swap.
std::string describe_node(const StepGraph& graph, const Node& node) {
  if (const auto* swap = std::get_if<node::Swap>(&node))
    return fmt::format(R"(swap "{}" and "{}")", graph.fields[swap->first].name, graph.fields[swap->second].name);
  if (const auto* visit = std::get_if<node::Points>(&node)) {
    const PointsNode& points = graph.points[visit->points];
    return fmt::format("{} {} points of \"{}\"", points.injects ? "inject at" : "sample", points.cells.size(),
                       graph.fields[points.field].name);
  }
  const StageNode& stage = graph.stages[std::get<node::Stage>(node).stage];
  return fmt::format("{} on {}", stage.functor, to_string(stage.box, graph.dimensions()));
}

std::string describe_loop(const Sequence& sequence, const SequencePlan& plan) {
  if (!sequence.test.empty()) return "until a test passes:";
  return fmt::format("{} times, at depth {} ({}):", sequence.count, plan.depth, plan.depth_reason);
}

// NOLINTNEXTLINE(misc-no-recursion): loops nest
void describe(const StepGraph& graph, const PassPlan& plan, int sequence, const std::string& indent,
              std::vector<std::string>& lines) {
  const auto name_of = [&](const Node& node) { return describe_node(graph, node); };
  const Overloaded line_of{
      [&](const pass::Sweep& sweep) {
        return name_of(node::Stage{sweep.stage}) + describe_sends(graph, plan, sweep.sends);
      },
      [&](const pass::Points& visit) {
        return name_of(node::Points{visit.points}) + describe_sends(graph, plan, visit.sends);
      },
      [&](const pass::Fused& fused) {
        const int depth = fused.group.depth;
        return fmt::format("one pass for {}{}:", depth > 1 ? fmt::format("{} turns of these", depth) : "these",
                           describe_sends(graph, plan, fused.sends));
      },
      [](const pass::Scalars& scalars) {
        const auto totals = std::ranges::count(scalars.code, Operation::total, &ScalarOp::operation);
        return fmt::format("scalars: {} totals and {} operations", totals, std::ssize(scalars.code) - totals);
      },
      [&](const node::Gather& gather) {
        const GatherNode& node = graph.gathers[gather.gather];
        return fmt::format("all devices share {} of \"{}\"", node.name, graph.fields[node.read].name);
      },
      [&](const node::Swap& swap) { return name_of(swap); },
      [&](const node::Loop& loop) {
        return describe_loop(graph.sequences[loop.sequence], plan.sequences[loop.sequence]);
      },
  };
  const std::vector<Pass>& passes = plan.sequences[sequence].passes;
  const std::vector<std::string>& endings = plan.sequences[sequence].endings;
  for (std::size_t position = 0; position < passes.size(); ++position) {
    const Pass& pass = passes[position];
    lines.push_back(indent + std::visit(line_of, pass));
    if (const auto* loop = std::get_if<node::Loop>(&pass)) describe(graph, plan, loop->sequence, indent + "  ", lines);
    if (const auto* fused = std::get_if<pass::Fused>(&pass)) {
      for (const Node& node : fused->group.nodes) lines.push_back(indent + "  " + name_of(node));
    }
    // Give a reason once for a run of passes, and do not repeat the reason already given for the depth.
    const bool is_news =
        position + 1 < endings.size() && !endings[position].empty() &&
        (std::holds_alternative<pass::Fused>(pass) ||
         (std::holds_alternative<pass::Sweep>(pass) && std::holds_alternative<pass::Sweep>(passes[position + 1]) &&
          endings[position] != plan.sequences[sequence].depth_reason));
    if (is_news) lines.push_back(fmt::format("{}(the pass ends because {})", indent, endings[position]));
  }
}

}  // namespace

std::vector<std::string> describe_passes(const StepGraph& graph, const PassPlan& plan) {
  std::vector<std::string> lines;
  describe(graph, plan, 0, "", lines);
  return lines;
}

}  // namespace yoke::detail
