#include <algorithm>
#include <map>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "stencil/plan/checks.hpp"

namespace yoke::detail {
namespace {

/// Throws unless the cells that a stage reaches beyond one side of a field have values.
void check_side(const StepGraph& graph, const StageNode& stage, int position, int axis, bool high) {
  const FieldNode& field = graph.fields[stage.arguments[position]];
  const Box<3> cells = field.domain.cells_and_ghosts();
  const Box<3> reached = cells_reached(graph, stage, position, stage.box);
  const std::int64_t beyond = high ? reached.end[axis] - cells.end[axis] : cells.begin[axis] - reached.begin[axis];
  if (beyond <= 0) return;

  const int dimensions = graph.dimensions();
  const std::string box = to_string(stage.box, dimensions);
  const int number = axis - field.domain.first_axis();
  if (is_written(stage.operands[position].role)) {
    throw InputError(fmt::format("a stage was given the cells {}, but field \"{}\" has only {}", box, field.name,
                                 to_string(cells, dimensions)));
  }
  const SideRule::Kind kind = (high ? field.sides[axis].high : field.sides[axis].low).kind;
  const OperandInfo& operand = stage.operands[position];
  if (kind == SideRule::Kind::none && operand.role == Role::finer && operand.shape.radius() == 0) {
    throw InputError(fmt::format(
        "a stage on {} reads field \"{}\" beyond the high end of bounded axis {}, whose last coarse cell has only one "
        "child; give the field a boundary there",
        box, field.name, number));
  }
  if (kind == SideRule::Kind::none) {
    throw InputError(fmt::format(
        "a stage on {} reads field \"{}\" up to {} beyond the {} end of bounded axis {}; use a smaller box such as "
        "interior({}) or a one-sided shape, or give the field a boundary there",
        box, field.name, beyond, high ? "high" : "low", number, std::max(operand.shape.radius(), 1)));
  }
  const bool mirrors = kind == SideRule::Kind::mirror || kind == SideRule::Kind::odd_mirror;
  if (mirrors && beyond > graph.grids[field.grid].domain.size[axis]) {
    throw InputError(
        fmt::format("a stage on {} reads field \"{}\" up to {} beyond a mirror, but axis {} is only {} long", box,
                    field.name, beyond, number, graph.grids[field.grid].domain.size[axis]));
  }
}

void check_no_race(const StepGraph& graph, const StageNode& stage, int written) {
  const int field = stage.arguments[written];
  const std::string& name = graph.fields[field].name;
  for (int other = 0; other < stage.operands.size; ++other) {
    if (other == written || !is_field(stage.operands[other].role) || stage.arguments[other] != field) continue;
    if (is_written(stage.operands[other].role))
      throw InputError(fmt::format("a stage writes field \"{}\" twice", name));
    if (stage.operands[other].radius() > 0 && stage.operands[written].role != Role::next) {
      throw InputError(
          fmt::format("a stage writes field \"{0}\" while it reads its neighbours; write to next({0})", name));
    }
  }
}

/// Rejects a field that is periodic along an axis where the step also has an extra face. The fields share a layout, so
/// the same position would be the last face of one field and a halo cell of the other.
void check_periods(const StepGraph& graph, const FieldNode& field) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!field.domain.is(axis, Boundary::Kind::periodic) || graph.grids[field.grid].extra[axis] == 0) continue;
    throw InputError(fmt::format(
        "field \"{}\" is periodic along axis {}, where the step has one more face than cells; make the grid periodic",
        field.name, axis - field.domain.first_axis()));
  }
}

/// A reduction restarts at the beginning and the end of a loop that feeds it, so terms that nothing has read by then
/// would be lost. `unread` maps each reduction with unread terms to the sequence that fed it.
// NOLINTNEXTLINE(misc-no-recursion): loops nest
void check_no_terms_lost(const StepGraph& graph, int sequence, std::map<int, int>& unread) {
  const auto read = [&](const ScalarCode& code) {
    std::erase_if(unread, [&](const auto& fed) { return reads(code, graph.reductions[fed.first].result); });
  };
  for (const Node& node : graph.sequences[sequence].nodes) {
    if (const auto* loop = std::get_if<node::Loop>(&node)) check_no_terms_lost(graph, loop->sequence, unread);
    if (const auto* assign = std::get_if<node::Assign>(&node)) read(assign->code);
    const auto* stage = std::get_if<node::Stage>(&node);
    if (stage == nullptr) continue;
    read(graph.stages[stage->stage].code);
    for (const int reduction : graph.stages[stage->stage].fed()) {
      if (unread.try_emplace(reduction, sequence).first->second == sequence) continue;
      throw InputError(
          "a Reduction is fed both inside and outside a loop, and nothing reads it between, so the earlier terms would "
          "be lost; use two Reductions, or assign the first total to a DeviceScalar");
    }
  }
  read(graph.sequences[sequence].test);
}

}  // namespace

Box<3> cells_reached(const StepGraph& graph, const StageNode& stage, int position, Box<3> cells) {
  const OperandInfo& operand = stage.operands[position];
  const int coarse = operand.role == Role::coarser ? graph.fields[stage.arguments[position]].grid : stage.grid;
  for (int axis = 0; axis < 3; ++axis) {
    if (is_on_other_grid(operand.role) && graph.grids[coarse].halved[axis] == 0) continue;
    if (operand.role == Role::finer) cells = cells.with(axis, 2 * cells.begin[axis], 2 * cells.end[axis]);
    if (operand.role == Role::coarser) cells = cells.with(axis, cells.begin[axis] / 2, (cells.end[axis] + 1) / 2);
    cells = cells.with(axis, cells.begin[axis] + operand.shape.low[axis], cells.end[axis] + operand.shape.high[axis]);
  }
  return cells;
}

void check_graph(const StepGraph& graph) {
  for (const FieldNode& field : graph.fields) check_periods(graph, field);
  std::map<int, int> unread;
  check_no_terms_lost(graph, 0, unread);
  for (const StageNode& stage : graph.stages) {
    for (int position = 0; position < stage.operands.size; ++position) {
      const Role role = stage.operands[position].role;
      if (is_written(role)) check_no_race(graph, stage, position);
      if (stage.box.empty() || !(is_field(role) || is_on_other_grid(role))) continue;
      for (int axis = 0; axis < 3; ++axis) {
        for (const bool high : {false, true}) check_side(graph, stage, position, axis, high);
      }
    }
  }
}

}  // namespace yoke::detail
