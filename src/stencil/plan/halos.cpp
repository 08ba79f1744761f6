#include <algorithm>

#include "stencil/plan/halos.hpp"

namespace yoke::detail {
namespace {

/// What one sweep reads of an operand's field, around the cells that a device owns of that field.
Reach reach_of(const StepGraph& graph, const StageNode& stage, int position) {
  const OperandInfo& operand = stage.operands[position];
  const FieldNode& field = graph.fields[stage.arguments[position]];
  const GridNode& own = graph.grids[stage.grid];
  Reach reach{widths_of(operand.shape), operand.shape.corners ? graph.dimensions() : 1};
  for (int axis = 0; axis < 3; ++axis) {
    const bool on_last_face = stage.box.end[axis] > own.domain.cells_and_ghosts().end[axis];
    std::int64_t overhang = on_last_face && field.extra[axis] == 0 ? 1 : 0;
    if (is_on_other_grid(operand.role)) {
      const GridNode& coarse = operand.role == Role::coarser ? graph.grids[field.grid] : own;
      // A cut between devices may separate a cell's two children.
      reach.width[axis] = coarse.halved[axis] != 0 ? reach.width[axis] + 1 : 0;
      if (on_last_face && coarse.halved[axis] != 0) overhang = 2;
    }
    reach.width[axis] += overhang;
    if (overhang > 0) reach.axes = graph.dimensions();
  }
  return reach;
}

void merge(FieldReaches& reaches, int field, const Reach& reach) {
  if (reach.widest() > 0) reaches[field] = reaches[field] | reach;
}

/// The passes of a sequence, with those of each inner loop once.
// NOLINTNEXTLINE(misc-no-recursion): loops nest
void flatten(const PassPlan& plan, int sequence, std::vector<const Pass*>& passes) {
  for (const Pass& pass : plan.sequences[sequence].passes) {
    passes.push_back(&pass);
    if (const auto* loop = std::get_if<node::Loop>(&pass)) flatten(plan, loop->sequence, passes);
  }
}

/// What a pass does to the fields, by the names that they have before it.
struct Effect {
  FieldReaches reads;
  std::vector<int> writes;
  Group swaps;
};

Effect effect_of(const StepGraph& graph, const Pass& pass) {
  if (const auto* sweep = std::get_if<pass::Sweep>(&pass)) return {sweep->reads, graph.stages[sweep->stage].written()};
  if (const auto* visit = std::get_if<pass::Points>(&pass)) return {{}, graph.written_by(node::Points{visit->points})};
  if (const auto* gather = std::get_if<node::Gather>(&pass)) return {{}, graph.written_by(*gather)};
  if (const auto* swap = std::get_if<node::Swap>(&pass)) return {.swaps = {.nodes = {*swap}}};
  const auto* fused = std::get_if<pass::Fused>(&pass);
  if (fused == nullptr) return {};
  Effect effect{fused->reads, {}, fused->group};
  for (const auto& [origin, last] : unroll(graph, fused->group, fused->group.depth).results)
    effect.writes.push_back(origin);
  return effect;
}

/// What later passes read of the fields that the pass at `start` writes, going round the loop.
FieldReaches read_before_rewritten(const StepGraph& graph, const std::vector<Effect>& effects, std::size_t start) {
  FieldReaches reaches;
  for (const int origin : effects[start].writes) {
    const int written = holder_after(effects[start].swaps, origin, effects[start].swaps.depth);
    int holder = written;  // the field that holds these values; swaps can move them through every field
    for (std::size_t later = 1; later <= effects.size() * graph.fields.size(); ++later) {
      const Effect& effect = effects[(start + later) % effects.size()];
      if (const auto read = effect.reads.find(holder); read != effect.reads.end())
        merge(reaches, written, read->second);
      if (std::ranges::count(effect.writes, holder) > 0) break;
      const int next_holder = holder_after(effect.swaps, holder, effect.swaps.depth);
      if (graph.fields[holder].sides != graph.fields[next_holder].sides) break;  // the halo would be wrong there
      holder = next_holder;
    }
  }
  return reaches;
}

}  // namespace

FieldReaches halos_read(const StepGraph& graph, const StageNode& stage, int depth) {
  Reach each_sweep;
  for (const OperandInfo& operand : stage.operands) each_sweep = each_sweep | Reach{widths_of(operand.shape)};
  FieldReaches reaches;
  for (int position = 0; position < stage.operands.size; ++position) {
    const Role role = stage.operands[position].role;
    // The earlier sweeps of a pass also keep the old value of a halo cell that the functor does not assign.
    if (!is_read_only_field(role) && !is_on_other_grid(role) && (role != Role::next || depth == 1)) continue;
    Reach reach = reach_of(graph, stage, position);
    for (int axis = 0; axis < 3; ++axis) reach.width[axis] += (depth - 1) * each_sweep.width[axis];
    // The earlier sweeps cover whole boxes, corners included, and the functor must see only valid values there.
    if (depth > 1) reach.axes = graph.dimensions();
    merge(reaches, stage.arguments[position], reach);
  }
  return reaches;
}

FieldReaches halos_read(const StepGraph& graph, const Decomposition& split, const Group& group, bool on_host) {
  const Pipeline pipeline = unroll(graph, group, group.depth);
  std::int64_t beyond_sides = 0;
  for (const Pipeline::Op& op : pipeline.ops) {
    if (on_host && op.stage >= 0)
      beyond_sides = std::max<std::int64_t>(beyond_sides, graph.stages[op.stage].operands.radius() + 1);
  }
  const Rims rims = rims_of(graph, pipeline);
  FieldReaches reaches;
  for (int field = 0; field < std::ssize(graph.fields); ++field) {
    const Spread& rim = rims.versions[field];
    Reach reach{{}, graph.dimensions()};
    for (int axis = 0; axis < 3 && !rim.empty(); ++axis) {
      // A part that ends in a face reaches that much further beyond a field's last cell.
      const std::int64_t overhang = graph.grids[group.grid].extra[axis] - graph.fields[field].extra[axis];
      const std::int64_t width = std::max(-rim.begin[axis], rim.end[axis] - 1 + overhang);
      const bool has_neighbour = split.parts_per_axis[axis] > 1 || (group.period[axis] != 0 && !group.wraps.at(axis));
      reach.width[axis] = has_neighbour                        ? width
                          : graph.fields[field].has_rule(axis) ? std::min(width, beyond_sides)
                                                               : 0;
    }
    merge(reaches, field, reach);
  }
  return reaches;
}

std::vector<FieldReaches> halos_sent(const StepGraph& graph, const PassPlan& plan, int sequence) {
  std::vector<const Pass*> passes;
  flatten(plan, sequence, passes);
  std::vector<Effect> effects;
  effects.reserve(passes.size());
  for (const Pass* pass : passes) effects.push_back(effect_of(graph, *pass));
  std::vector<FieldReaches> sends;
  for (const Pass& writer : plan.sequences[sequence].passes)
    sends.push_back(read_before_rewritten(graph, effects, std::ranges::find(passes, &writer) - passes.begin()));
  return sends;
}

std::vector<Margins> plan_margins(const StepGraph& graph, const PassPlan& plan) {
  std::vector<Margins> margins;
  margins.reserve(graph.grids.size());
  for (const GridNode& grid : graph.grids) margins.push_back({.extra = grid.extra});
  for (const FieldNode& field : graph.fields) {
    for (int axis = 0; axis < 3; ++axis) {
      if (field.has_rule(axis) || field.domain.is(axis, Boundary::Kind::periodic))
        margins[field.grid].beyond_sides.at(axis) = true;
    }
  }
  const auto make_room = [&](const FieldReaches& reads) {
    for (const auto& [field, reach] : reads) {
      int& halo = margins[graph.fields[field].grid].halo;
      halo = std::max(halo, static_cast<int>(reach.widest()));
    }
  };
  for (const pass::Fused* fused : plan.fused_passes()) make_room(fused->reads);
  for (const pass::Sweep& sweep : plan.sweeps()) {
    const StageNode& stage = graph.stages[sweep.stage];
    make_room(sweep.reads);
    // A stage's precompiled fused kernels load its full radius in every direction, whatever its shape. They ignore the
    // extra cells, but the memory must exist.
    if (sweep.depth == 1) continue;
    Margins& own = margins[stage.grid];
    const Domain& domain = graph.grids[stage.grid].domain;
    const Box<3> loaded = stage.box.grown(domain.margin(stage.operands.radius()));
    const Box<3> cells = domain.cells_and_ghosts();
    for (int axis = 0; axis < 3; ++axis) {
      if (loaded.begin[axis] < cells.begin[axis] || loaded.end[axis] > cells.end[axis])
        own.beyond_sides.at(axis) = true;
    }
  }
  return margins;
}

Margins operator|(Margins a, const Margins& b) {
  a.halo = std::max(a.halo, b.halo);
  for (int axis = 0; axis < 3; ++axis) {
    a.extra[axis] = std::max(a.extra[axis], b.extra[axis]);
    a.beyond_sides.at(axis) = a.beyond_sides.at(axis) || b.beyond_sides.at(axis);
  }
  return a;
}

}  // namespace yoke::detail
