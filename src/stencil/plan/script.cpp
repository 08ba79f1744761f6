#include <algorithm>

#include "stencil/plan/script.hpp"

namespace yoke::detail {

using Phase = instruction::Exchange::Phase;

namespace {

bool has_only_fixed_rules(const FieldNode& field) {
  const auto varies = [](const AnySide& side) {
    return side.kind > SideRule::Kind::wrap && side.kind != SideRule::Kind::fixed;
  };
  return field.has_any_rule() &&
         std::ranges::none_of(field.sides, [&](const AnyEnds& ends) { return varies(ends.low) || varies(ends.high); });
}

}  // namespace

bool ends_in_barrier(const Instruction& instruction) {
  const auto* exchange = std::get_if<instruction::Exchange>(&instruction);
  return exchange != nullptr && (exchange->phase == Phase::open || exchange->phase == Phase::send);
}

ScriptWriter::ScriptWriter(const StepGraph& graph, const PassPlan& plan, Buffers buffers, bool interior_waits)
    : graph_(graph), plan_(plan), interior_waits_(interior_waits), buffers_(std::move(buffers)) {}

// NOLINTNEXTLINE(misc-no-recursion): loops nest
void ScriptWriter::add_turn(int sequence, const Turn& turn, std::size_t first, std::size_t end) {
  const SequencePlan& plan = plan_.sequences[sequence];
  Turn now = turn;
  for (std::size_t position = first; position < std::min(end, plan.passes.size()); ++position) {
    const Pass& pass = plan.passes[position];
    if (const auto* sweep = std::get_if<pass::Sweep>(&pass)) add_sweep(*sweep, now);
    if (const auto* fused = std::get_if<pass::Fused>(&pass)) add_fused(*fused, now);
    if (const auto* points = std::get_if<pass::Points>(&pass)) add_points(*points, now);
    if (const auto* gather = std::get_if<node::Gather>(&pass)) add_gather(gather->gather, now);
    if (const auto* swap = std::get_if<node::Swap>(&pass)) add_swap(*swap);
    if (const auto* loop = std::get_if<node::Loop>(&pass)) add_loop(loop->sequence, now);
    if (const auto* scalars = std::get_if<pass::Scalars>(&pass)) {
      add_scalars(sequence, static_cast<int>(position), now);
      now.gate.after_test = now.gate.after_test || scalars->closes;
    }
  }
}

void ScriptWriter::add_loop(int sequence, const Turn& turn) {  // NOLINT(misc-no-recursion)
  Turn inner{.step = turn.step, .exact = turn.exact, .gate = turn.gate};
  for (std::int64_t left = graph_.sequences[sequence].count; left > 0; left -= inner.sweeps) {
    inner.sweeps = static_cast<int>(std::min<std::int64_t>(left, plan_.sequences[sequence].depth));
    add_turn(sequence, inner);
  }
}

void ScriptWriter::add_first_halos() {
  const std::vector<Pass>& passes = plan_.sequences.front().passes;
  if (passes.empty()) return;
  if (const auto* sweep = std::get_if<pass::Sweep>(&passes.front())) refresh(sweep->reads);
  if (const auto* fused = std::get_if<pass::Fused>(&passes.front())) refresh(fused->reads);
}

void ScriptWriter::add_sweep(const pass::Sweep& pass, const Turn& turn) {
  const StageNode& stage = graph_.stages[pass.stage];
  for (int position = 0; position < stage.operands.size; ++position) {
    const Role role = stage.operands[position].role;
    if (is_written(role) && (role != Role::next || pass.copies_back)) unshare(buffers_[stage.arguments[position]]);
  }
  refresh(pass.reads);
  const bool reduces = stage.operands.count(Role::reduction) > 0;
  instruction::Sweep sweep{.stage = pass.stage,
                           .operands = std::vector<BufferId>(stage.operands.size),
                           .previous = std::vector<BufferId>(stage.operands.size),
                           .step = stage.operands.count(Role::step) > 0 ? turn.step : 0,
                           .slot = reduces && !plan_.scalars_on_devices ? turn.slot : 0,
                           .sweeps = turn.sweeps,
                           .exact = reduces && turn.exact,
                           .gate = turn.gate};
  for (int position = 0; position < stage.operands.size; ++position) {
    const Role role = stage.operands[position].role;
    if (is_field(role) || is_on_other_grid(role))
      sweep.operands[position] = buffers_[stage.arguments[position]].current;
  }
  std::vector<instruction::CopyBack> copies;
  for (int position = 0; position < stage.operands.size; ++position) {
    if (!is_written(stage.operands[position].role)) continue;
    FieldBuffers& field = buffers_[stage.arguments[position]];
    field.valid_halo = {};
    if (stage.operands[position].role != Role::next) continue;
    BufferId& spare = spare_of(field);
    sweep.previous[position] = std::exchange(sweep.operands[position], spare);
    if (pass.copies_back) {
      copies.push_back({pass.stage, spare, field.current, turn.gate});
    } else {
      std::swap(field.current, spare);
    }
  }

  const int cargo = cargo_of(pass.sends);
  if (pass.copies_back) {
    // The exchange overwrites the very halos that this sweep reads, so `open` must come after the sweep.
    add(std::move(sweep));
    add_phase(Phase::open, cargo);
    for (const instruction::CopyBack& copy : copies) add(copy);
    return finish_exchange(cargo);
  }
  add_and_send(std::move(sweep), pass.edges, pass.opens, pass.depth > 1, cargo);
}

void ScriptWriter::add_apart(const pass::Fused& pass, const Turn& turns) {
  Turn turn = turns;
  turn.sweeps = 1;
  const Overloaded add_part{[&](const pass::Sweep& sweep) { add_sweep(sweep, turn); },
                            [&](const pass::Points& points) { add_points(points, turn); },
                            [&](const node::Swap& swap) { add_swap(swap); }};
  for (; turn.slot < turns.slot + turns.sweeps; ++turn.slot, turn.step += pass.group.counts_steps ? 1 : 0) {
    for (const auto& part : pass.apart) std::visit(add_part, part);
  }
}

void ScriptWriter::add_fused(const pass::Fused& pass, const Turn& turn) {
  const Pipeline pipeline = unroll(graph_, pass.group, turn.sweeps);
  const auto any_takes = [&](Role role) {
    return std::ranges::any_of(pipeline.ops, [&](const Pipeline::Op& op) {
      return op.stage >= 0 && graph_.stages[op.stage].operands.count(role) > 0;
    });
  };
  const bool is_plain_sweep =
      pipeline.ops.size() == 1 && graph_.stages[pipeline.ops.front().stage].operands.writes_only_next();
  if (is_plain_sweep || turn.sweeps < pass.least_turns || (turn.exact && any_takes(Role::reduction))) {
    add_apart(pass, turn);
    return;
  }

  refresh(pass.reads);
  const std::vector<const pass::Fused*> all = plan_.fused_passes();
  const bool has_slot = any_takes(Role::reduction) || !graph_.points.empty();
  instruction::Fused fused{.pass = static_cast<int>(std::ranges::find(all, &pass) - all.begin()),
                           .sources = std::vector<BufferId>(buffers_.size()),
                           .destinations = std::vector<BufferId>(buffers_.size()),
                           .step = any_takes(Role::step) ? turn.step : 0,
                           .slot = has_slot ? turn.slot : 0,
                           .turns = turn.sweeps,
                           .gate = turn.gate};
  for (const int field : graph_.fields_of(pass.group.nodes)) fused.sources[field] = buffers_[field].current;
  FieldReaches sends;
  for (const auto& [origin, last] : pipeline.results) {
    if (turn.is_followed && std::ranges::count(pass.scratch, origin) > 0) continue;
    FieldBuffers& field = buffers_[origin];
    std::swap(field.current, spare_of(field));
    field.valid_halo = {};
    fused.destinations[origin] = field.current;
    if (const auto sent = pass.sends.find(holder_after(pass.group, origin, turn.sweeps)); sent != pass.sends.end())
      sends.insert(*sent);
  }
  for (int repeat = 0; repeat < turn.sweeps; ++repeat) {
    for (const Node& node : pass.group.nodes) {
      if (const auto* swap = std::get_if<node::Swap>(&node)) add_swap(*swap);
    }
  }
  add_and_send(std::move(fused), pass.edges, pass.opens, true, cargo_of(sends));
}

template <class Launch>
void ScriptWriter::add_and_send(Launch launch, const Index<3>& edges, bool opens, bool is_fused, int cargo) {
  if (edges == Index<3>{}) {
    if (opens) add_phase(Phase::open, cargo);
    add(std::move(launch));
    return finish_exchange(cargo);
  }

  Launch at_edges = launch;
  at_edges.edges = true;
  add(instruction::Wait::edges_for_main);
  if (opens) add_phase(Phase::open, cargo, true);
  add(std::move(at_edges));
  if (is_fused && interior_waits_) add(instruction::Wait::main_for_edges);
  add_phase(Phase::send, cargo, true);
  add(std::move(launch));
  add_phase(Phase::receive, cargo, true);
  add(instruction::Wait::main_for_edges);
  add_phase(Phase::wrap, cargo);
  add_phase(Phase::sides, cargo);
}

/// Prefers an unprotected buffer, and then the oldest. A fixed rule makes scripts repeat, so that their graphs can be
/// reused.
BufferId& ScriptWriter::spare_of(FieldBuffers& field) {
  return *std::ranges::min_element(field.spares, {},
                                   [&](BufferId spare) { return std::pair(std::ranges::count(kept_, spare), spare); });
}

void ScriptWriter::unshare(FieldBuffers& field) {
  if (std::ranges::count(kept_, field.current) == 0) return;
  BufferId& spare = spare_of(field);
  add(instruction::CopyBuffer{field.current, spare});
  field.fixed_sides.erase(spare);
  std::swap(field.current, spare);
}

void ScriptWriter::add_points(const pass::Points& pass, const Turn& turn) {
  const PointsNode& points = graph_.points[pass.points];
  if (points.injects) unshare(buffers_[points.field]);
  if (points.injects) buffers_[points.field].valid_halo = {};
  const int cargo = cargo_of(pass.sends);
  add_phase(Phase::open, cargo);
  add(instruction::VisitPoints{pass.points, buffers_[points.field].current, turn.slot, turn.gate});
  finish_exchange(cargo);
}

void ScriptWriter::add_all_to_all(Cargo cargo) {
  if (plan_.splits.front().parts.size() == 1) return;
  const auto number = static_cast<int>(script_.cargoes.size());
  script_.cargoes.push_back(std::move(cargo));
  for (const Phase phase : {Phase::open, Phase::send, Phase::receive}) add(instruction::Exchange{phase, number});
}

void ScriptWriter::add_gather(int number, const Turn& turn) {
  const GatherNode& node = graph_.gathers[number];
  instruction::Gather gather{.gather = number, .read = buffers_[node.read].current, .gate = turn.gate};
  if (node.written >= 0) {
    gather.written = buffers_[node.written].current;
    buffers_[node.written].valid_halo = {};
  }
  add(gather);
  add_all_to_all({.gather = number});
  gather.finishes = true;
  add(gather);
}

void ScriptWriter::add_scalars(int sequence, int position, const Turn& turn) {
  const auto& pass = std::get<pass::Scalars>(plan_.sequences[sequence].passes[position]);
  Cargo shares;
  for (const ScalarOp& op : pass.code) {
    if (op.operation == Operation::total) shares.reductions.push_back(op.a);
  }
  if (!shares.reductions.empty()) add_all_to_all(std::move(shares));
  add(instruction::Scalars{sequence, position, pass.closes && turn.tests, pass.closes && turn.logs, turn.gate});
}

void ScriptWriter::add_swap(const node::Swap& swap) {
  FieldBuffers& first = buffers_[swap.first];
  FieldBuffers& second = buffers_[swap.second];
  std::swap(first.current, second.current);
  std::swap(first.valid_halo, second.valid_halo);
  if (!plan_.fused_passes().empty())
    std::swap(first.spares, second.spares);  // so that each field keeps an unprotected spare
  first.fixed_sides.clear();
  second.fixed_sides.clear();
  if (graph_.fields[swap.first].sides != graph_.fields[swap.second].sides) first.valid_halo = second.valid_halo = {};
}

/// Exchanges the halos that no earlier pass has sent, such as those of coefficients and of fields that the user has
/// written.
void ScriptWriter::refresh(const FieldReaches& reads) {
  FieldReaches stale;
  for (const auto& [field, reach] : reads) {
    if (!buffers_[field].valid_halo.covers(reach)) stale[field] = reach | buffers_[field].valid_halo;
  }
  const int cargo = cargo_of(stale);
  add_phase(Phase::open, cargo);
  finish_exchange(cargo);
}

Buffers ScriptWriter::keep(Rollback how) {
  Buffers kept = buffers_;
  for (int field = 0; field < std::ssize(kept) && how == Rollback::copy; ++field) {
    if (!changes(graph_, field)) continue;
    BufferId& spare = *std::ranges::max_element(kept[field].spares);
    add(instruction::CopyBuffer{kept[field].current, spare});
    buffers_[field].fixed_sides.erase(spare);
    std::swap(kept[field].current, spare);
  }
  if (how != Rollback::never) protect(kept);
  return kept;
}

void ScriptWriter::roll_back(const Buffers& kept) {
  buffers_ = kept;
  // A later swap may have given a buffer to a field with other boundary rules.
  for (FieldBuffers& field : buffers_) field.fixed_sides.clear();
}

void ScriptWriter::protect(const Buffers& kept) {
  kept_.clear();
  for (const FieldBuffers& field : kept) kept_.push_back(field.current);
}

int ScriptWriter::cargo_of(const FieldReaches& reaches) {
  if (reaches.empty() || plan_.no_exchange) return -1;
  Cargo cargo;
  for (const auto& [field, reach] : reaches) {
    FieldBuffers& buffers = buffers_[field];
    const auto fixed = buffers.fixed_sides.find(buffers.current);
    cargo.halos.push_back(
        {field, buffers.current, reach, fixed == buffers.fixed_sides.end() || !fixed->second.covers(reach)});
    buffers.valid_halo = reach;
    if (cargo.halos.back().fills_sides && has_only_fixed_rules(graph_.fields[field]))
      buffers.fixed_sides[buffers.current] = reach;
  }
  const auto number = std::ranges::find(script_.cargoes, cargo) - script_.cargoes.begin();
  if (number == std::ssize(script_.cargoes)) script_.cargoes.push_back(std::move(cargo));
  return static_cast<int>(number);
}

void ScriptWriter::add_phase(Phase phase, int cargo, bool in_edge_stream) {
  if (cargo < 0) return;
  const auto has_work = [&](const HaloNeed& need) {
    if (phase != Phase::wrap && phase != Phase::sides) return plan_.needs_transport(need.field, need.reach);
    const FieldNode& field = graph_.fields[need.field];
    for (int axis = 0; axis < 3; ++axis) {
      const bool applies = phase == Phase::wrap ? plan_.splits[need.field].domain.is(axis, Boundary::Kind::periodic)
                                                : need.fills_sides && field.has_rule(axis);
      if (applies && need.reach.width[axis] > 0) return true;
    }
    return false;
  };
  if (std::ranges::any_of(script_.cargoes[cargo].halos, has_work))
    add(instruction::Exchange{phase, cargo, in_edge_stream});
}

void ScriptWriter::finish_exchange(int cargo) {
  for (const Phase phase : {Phase::send, Phase::wrap, Phase::receive, Phase::sides}) add_phase(phase, cargo);
}

}  // namespace yoke::detail
