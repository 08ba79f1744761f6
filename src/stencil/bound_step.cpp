#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "stencil/bound_step.hpp"
#include "stencil/gatherer.hpp"
#include "stencil/generated/stage.hpp"
#include "stencil/plan/checks.hpp"
#include "stencil/plan/pass_plan.hpp"

namespace yoke::detail {
namespace {

/// The position of `value`, which is appended if it is new.
template <class T>
int number_in(std::vector<T>& values, const T& value) {
  const auto number = std::ranges::find(values, value) - values.begin();
  if (number == std::ssize(values)) values.push_back(value);
  return static_cast<int>(number);
}

bool is_integer(ElementType type) {
  return type.kind == ElementType::Kind::signed_integer || type.kind == ElementType::Kind::unsigned_integer;
}

class Binder {
 public:
  BoundStep bind(const std::vector<Action>& actions) && {
    add_sequence(actions);
    if (step_.fields.empty()) throw InputError("a step needs an action with at least one field");
    for (std::size_t stage = 0; stage < step_.stages.size(); ++stage) place(step_.stages[stage], graph_.stages[stage]);
    check_graph(graph_);
    for (int field = 0; field < std::ssize(graph_.fields); ++field) {
      if (changes(graph_, field)) step_.changed_fields.push_back(field);
    }
    step_.update_exactness();
    return std::move(step_);
  }

 private:
  int add_sequence(const std::vector<Action>& actions) {  // NOLINT(misc-no-recursion): loops nest
    const auto number = static_cast<int>(graph_.sequences.size());
    graph_.sequences.emplace_back();
    for (const Action& action : actions) {
      if (number > 0 && std::holds_alternative<PointAction>(action.what))
        throw InputError("inject and sample happen once in a step, so they cannot be inside repeat or repeat_until");
      // NOLINTNEXTLINE(misc-no-recursion)
      Node node = std::visit([this](const auto& what) { return add(what); }, action.what);
      graph_.sequences[number].nodes.push_back(std::move(node));
    }
    return number;
  }

  Node add(const LoopAction& loop) {  // NOLINT(misc-no-recursion)
    if (loop.count < (loop.test ? 1 : 0)) throw InputError(fmt::format("a loop cannot run {} times", loop.count));
    const int number = add_sequence(loop.body);
    Sequence& sequence = graph_.sequences[number];
    sequence.count = loop.count;
    if (loop.test) step_.registers.compile(*loop.test, sequence.test, true);
    if (loop.failure) step_.failures[number] = loop.failure;
    return node::Loop{number};
  }

  Node add(const GatherAction& action) {
    GatherNode gather{action.gatherer->name(), add_field(action.read)};
    if (action.written) gather.written = add_field(action.written);
    if (action.scalar) {
      gather.scalar = step_.registers.of(action.scalar);
      step_.registers[gather.scalar].is_changed = true;
    }
    step_.gathers.push_back(action);
    graph_.gathers.push_back(std::move(gather));
    return node::Gather{static_cast<int>(graph_.gathers.size()) - 1};
  }

  Node add(const SwapAction& swap) {
    const node::Swap node{add_field(swap.first), add_field(swap.second)};
    if (swap.first->grid == swap.second->grid) return node;
    throw InputError(fmt::format(R"(fields "{}" and "{}" are on different grids, so they cannot be swapped)",
                                 swap.first->name, swap.second->name));
  }

  Node add(const PointAction& action) {
    PointsNode points{.field = add_field(action.field), .injects = static_cast<bool>(action.produce)};
    for (const AnyBox& cell : action.cells) {
      action.field->grid->check_box(cell, points.injects ? "inject" : "sample");
      points.cells.push_back(cell.box.begin);
    }
    step_.points.push_back(action);
    graph_.points.push_back(std::move(points));
    return node::Points{static_cast<int>(graph_.points.size()) - 1};
  }

  Node add(const AssignAction& action) {
    node::Assign assign;
    const int value = step_.registers.compile(*action.formula, assign.code);
    const int target = step_.registers.of(action.target);
    step_.registers[target].is_changed = true;
    const ElementType type = action.target->type;
    const Operation operation = type == element_type_of<float>()    ? Operation::round_to_float
                                : type == element_type_of<double>() ? Operation::copy
                                                                    : Operation::truncate;
    assign.code.push_back(checked_for(type, {.operation = operation, .target = target, .a = value}));
    return assign;
  }

  /// If `type` is an integer type, adds a check to `op` that fails the run when the result does not fit.
  ScalarOp checked_for(ElementType type, ScalarOp op) {
    if (const std::optional<IntegerRange> range = range_of(type)) {
      op.integer = true;
      op.b = step_.registers.add({.constant = range->first});
      op.c = step_.registers.add({.constant = range->end});
    }
    return op;
  }

  Node add(const StageAction& action) {
    StageNode stage{.functor = functor_name(*action.kernels),
                    .box = action.box.box,
                    .operands = action.kernels->operands,
                    .arguments = std::vector(action.bindings.size(), -1),
                    .narrow_squares = action.kernels->narrow_squares};
    // A stage that reads a reduction which it also feeds sees the earlier total, so the reads are bound first.
    for (int position = 0; position < stage.operands.size; ++position) {
      const Binding& binding = action.bindings[position];
      if (binding.field) stage.arguments[position] = add_field(binding.field);
      if (stage.operands[position].role != Role::scalar) continue;
      int value = step_.registers.compile(*binding.formula, stage.code);
      if (binding.formula->operands.empty() || range_of(binding.read_as)) {
        // The stage reads a copy of the value. If the range check fails, the copy keeps its previous value and the
        // stage runs on until the host notices. The copy starts at 1 so that a functor can safely divide by it.
        stage.code.push_back(
            checked_for(binding.read_as, {.target = step_.registers.add({.constant = 1}), .a = value}));
        value = stage.code.back().target;
      }
      stage.arguments[position] = value;
    }
    for (int position = 0; position < stage.operands.size; ++position) {
      if (stage.operands[position].role == Role::reduction)
        stage.arguments[position] =
            add_reduction(action.bindings[position].formula->scalar, stage.operands[position].op);
    }
    step_.stages.push_back(action);
    graph_.stages.push_back(std::move(stage));
    return node::Stage{static_cast<int>(graph_.stages.size()) - 1};
  }

  int add_reduction(const std::shared_ptr<ScalarState>& state, ReduceOp op) {
    const int result = step_.registers.of(state);
    step_.registers[result].is_changed = true;
    const auto found = std::ranges::find(graph_.reductions, result, &ReductionNode::result);
    if (found != graph_.reductions.end() && found->op != op)
      throw InputError("a step feeds one Reduction in two ways, such as Sum and Max");
    return number_in(graph_.reductions, {.result = result, .op = op, .integer = is_integer(state->type)});
  }

  int add_field(const std::shared_ptr<FieldState>& state) {
    const int number = number_in(step_.fields, state);
    if (number < std::ssize(graph_.fields)) return number;
    if (&state->grid->root() != &step_.fields.front()->grid->root()) {
      throw InputError(fmt::format(R"(fields "{}" and "{}" are on different grids, so no step can use both)",
                                   step_.fields.front()->name, state->name));
    }
    const std::shared_ptr<GridState>& level = state->grid->cells ? state->grid->cells : state->grid;
    FieldNode field{state->name,           state->type,  number_in(step_.grids, level), state->grid->extra,
                    state->grid->domain(), state->sides, state->in_files.element};
    if (field.grid == std::ssize(graph_.grids)) graph_.grids.push_back({level->domain(), {}, level->halved});
    for (int axis = 0; axis < 3; ++axis) {
      const bool wraps = field.sides[axis].low.kind == SideRule::Kind::wrap;
      field.domain.boundaries[axis].kind = wraps ? Boundary::Kind::periodic : Boundary::Kind::bounded;
      graph_.grids[field.grid].extra[axis] |= field.extra[axis];
    }
    graph_.fields.push_back(std::move(field));
    return number;
  }

  /// Finds the grid that a stage runs on, and checks that its other arguments belong there.
  void place(const StageAction& action, StageNode& stage) const {
    const std::vector<int> own = stage.arguments_where([](Role role) { return is_field(role); });
    if (own.empty() && (stage.operands.crosses_grids() || graph_.grids.size() > 1))
      throw InputError("a stage needs a field of its own grid, to show which grid its box is on");
    stage.grid = own.empty() ? 0 : graph_.fields[own.front()].grid;
    const GridState& grid = *step_.grids[stage.grid];
    Box<3> cells = grid.domain().cells_and_ghosts();
    cells.end = cells.end + graph_.grids[stage.grid].extra;
    if (action.box.dimensions != graph_.dimensions() || !cells.contains(stage.box))
      grid.check_box(action.box, "a stage");

    for (int position = 0; position < stage.operands.size; ++position) {
      const Binding& binding = action.bindings[position];
      if (binding.field) check_grid_of(*binding.field, stage.operands[position].role, grid, own.front());
      if (!binding.profile) continue;
      GridState& profiled = *binding.profile->grid;
      const int axis = binding.profile->axis;
      if (&profiled.level() != &grid || stage.box.end[axis] > profiled.domain().cells_and_ghosts().end[axis])
        throw InputError("a stage's profile is of another grid than its fields");
    }
  }

  void check_grid_of(const FieldState& field, Role role, const GridState& grid, int own_field) const {
    const GridState& level = field.grid->level();
    if (role == Role::finer     ? grid.finer.get() == &level
        : role == Role::coarser ? level.finer.get() == &grid
                                : &level == &grid)
      return;
    throw InputError(fmt::format(
        R"(a stage on the grid of field "{}" takes field "{}" {})", graph_.fields[own_field].name, field.name,
        role == Role::finer ? "as Finer, but that grid was not coarsened from this field's"
        : role == Role::coarser
            ? "as Coarser, but this field's grid was not coarsened from that one"
            : "from another grid; read a grid that is one coarsening away through Finer or Coarser"));
  }

  BoundStep step_;
  StepGraph& graph_ = step_.graph;
};

}  // namespace

BoundStep bind_step(const std::vector<Action>& actions) { return Binder().bind(actions); }

std::vector<Decomposition> BoundStep::splits() const {
  std::vector<Decomposition> all;
  all.reserve(grids.size());
  for (const auto& grid : grids) all.push_back(grid->decomposition);
  return all;
}

std::vector<std::shared_ptr<ParameterState>> BoundStep::parameters() const {
  std::vector<std::shared_ptr<ParameterState>> all;
  for (const StageAction& stage : stages) {
    for (const Binding& binding : stage.bindings) {
      if (binding.parameter) number_in(all, binding.parameter);
    }
  }
  for (const Register& source : registers) {
    if (source.parameter) number_in(all, source.parameter);
  }
  return all;
}

std::vector<std::shared_ptr<TracesState>> BoundStep::traces() const {
  std::vector<std::shared_ptr<TracesState>> all;
  for (const PointAction& action : points) {
    if (action.traces) number_in(all, action.traces);
  }
  return all;
}

bool BoundStep::update_exactness() {
  bool updated = false;
  for (ReductionNode& reduction : graph.reductions) {
    const ScalarState& state = *registers[reduction.result].scalar;
    const bool exact = state.options.exact || state.feeds_back;
    updated = std::exchange(reduction.exact, exact) != exact || updated;
  }
  return updated;
}

}  // namespace yoke::detail
