#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "comm/require_memory.hpp"
#include "stencil/run/prepare.hpp"

namespace yoke::detail {
namespace {

using Layouts = std::vector<std::shared_ptr<const Layout>>;

std::vector<DevicePair> pairs_in_use(const BoundStep& step, const PassPlan& plan) {
  std::set<DevicePair> pairs;
  const auto add = [&](const FieldReaches& reads) {
    for (const auto& [field, reach] : reads) {
      for (const Transfer& transfer : plan_halo(plan.splits[field], reach)) pairs.insert({transfer.from, transfer.to});
    }
  };
  for (const pass::Sweep& sweep : plan.sweeps()) add(sweep.reads);
  for (const pass::Fused* fused : plan.fused_passes()) add(fused->reads);
  const bool all_to_all = (plan.scalars_on_devices && !step.graph.reductions.empty()) || !step.gathers.empty();
  const int devices = all_to_all ? step.team().size() : 0;
  for (int pair = 0; pair < devices * devices; ++pair) pairs.insert({pair / devices, pair % devices});
  std::erase_if(pairs, [](const DevicePair& pair) { return pair.from == pair.to; });
  return {pairs.begin(), pairs.end()};
}

void require_room(const BoundStep& step, const Layouts& layouts, const std::vector<int>& copies) {
  std::vector<std::size_t> needed(step.streams().size());
  std::vector<std::size_t> released(needed.size());
  for (int local = 0; local < std::ssize(needed); ++local) {
    for (std::size_t number = 0; number < step.fields.size(); ++number) {
      const FieldState& field = *step.fields[number];
      const auto& layout = layouts[step.graph.fields[number].grid];
      int missing = copies[number];
      for (const auto& copy : field.copies()) {
        if (copy->layout() == layout) {
          --missing;
        } else {
          released[local] += copy->local_part(local).bytes(field.type.size);
        }
      }
      needed[local] += std::max(missing, 0) * layout->parts[step.team().first_local() + local].bytes(field.type.size);
    }
  }
  require_memory(step.team(), needed, released);
}

/// The least that a run can do with when memory is short. Only a single stage with a stopping test insists on rollback;
/// any other run is merely slower without it.
Rollback least_rollback(const StepGraph& graph, const PassPlan& plan, RunNeeds needs) {
  const bool must = needs.tests && graph.only_stage(0) >= 0 && !graph.wants_exact_sums();
  return must ? choose_rollback(graph, plan, needs) : Rollback::never;
}

Rollback lay_out_fields(const BoundStep& step, const PassPlan& plan, const Layouts& layouts, RunNeeds needs) {
  Rollback rollback = choose_rollback(step.graph, plan, needs);
  std::vector<int> copies = count_copies(step.graph, plan, rollback);
  bool ready = true;
  for (std::size_t field = 0; field < copies.size(); ++field) {
    const auto in_layout = [&](const auto& copy) { return copy->layout() == layouts[step.graph.fields[field].grid]; };
    const auto existing = step.fields[field]->copies();
    ready = ready && std::ranges::all_of(existing, in_layout) && std::ssize(existing) >= copies[field];
  }
  try {
    if (!ready) require_room(step, layouts, copies);
  } catch (const OutOfMemory&) {
    if (rollback == least_rollback(step.graph, plan, needs)) throw;
    rollback = Rollback::never;
    copies = count_copies(step.graph, plan, rollback);
    require_room(step, layouts, copies);
  }
  for (std::size_t grid = 0; grid < layouts.size(); ++grid) step.grids[grid]->layout = layouts[grid];
  // A field that moves needs its old and new memory at once, so all move before any takes spares.
  try {
    for (const auto& field : step.fields) field->lay_out(1);
    for (std::size_t field = 0; field < copies.size(); ++field) step.fields[field]->lay_out(copies[field]);
  } catch (const Error&) {
    step.grids.front()->sync();
    throw;
  }
  if (!ready) step.grids.front()->sync();
  return rollback;
}

/// Prepares the exchanges of a step of one stage, which cycles through its buffers, so that all of them are known in
/// advance. Other steps prepare theirs on first use, because swaps can lead to many combinations of buffers.
void connect_exchanges(Executor& executor) {
  const BoundStep& step = executor.step();
  if (step.graph.only_stage(0) < 0) return;
  const std::vector<const pass::Fused*> fused = executor.plan().fused_passes();
  const FieldReaches sends = fused.empty() ? executor.plan().sweeps().front().sends : fused.front()->sends;
  const Buffers buffers = executor.begin_run().buffers();
  Script script;
  for (std::size_t turn = 0; !sends.empty() && turn <= buffers[sends.begin()->first].spares.size(); ++turn) {
    Cargo& cargo = script.cargoes.emplace_back();
    for (const auto& [field, reach] : sends) {
      std::vector<BufferId> all = buffers[field].spares;
      all.push_back(buffers[field].current);
      std::ranges::sort(all);
      cargo.halos.push_back({field, all[turn % all.size()], reach});
    }
  }
  if (!executor.plan().no_exchange) executor.connect(script);
}

/// A plan, with the model and the layouts that it needs. It has taken no memory.
struct Draft {
  PassPlan plan;
  const Model* model = nullptr;
  Layouts layouts;
};

Draft draft_for(const BoundStep& step, const StepOptions& options, PlanOptions planned) {
  Draft draft{plan_passes(step.graph, step.splits(), planned)};
  draft.model = &step.team().choose_model(options.model, options.flags, pairs_in_use(step, draft.plan));
  planned.edges_first = computes_edges_first(*draft.model, options.flags);
  if (planned.edges_first) draft.plan = plan_passes(step.graph, step.splits(), planned);
  const std::shared_ptr<Transport> transport = step.team().transport(*draft.model, options.flags);
  for (std::size_t number = 0; number < step.grids.size(); ++number) {
    const GridState& grid = *step.grids[number];
    const Margins margins = grid.layout->margins | draft.plan.margins[number];
    const bool fits = margins == grid.layout->margins && grid.layout->transport == transport;
    draft.layouts.push_back(fits ? grid.layout : std::make_shared<Layout>(grid.decomposition, margins, transport));
  }
  return draft;
}

/// Whether the step has floating-point sums that are not exact. Their last digits depend on the plan, so the plan must
/// not depend on which kernels happen to be in the disk cache.
bool has_inexact_sums(const StepGraph& graph, const PassPlan& plan) {
  return !plan.scalars_on_devices && !graph.wants_exact_sums() &&
         std::ranges::any_of(graph.reductions,
                             [](const ReductionNode& sum) { return sum.op == ReduceOp::sum && !sum.integer; });
}

std::string why_this_split(const SplitOptions& options) {
  if (!options.weights.empty()) return "slabs in proportion to the weights";
  return options.split == Split::automatic ? "the least traffic" : "the least traffic for the kind of split asked for";
}

}  // namespace

PlanOptions plan_options(const BoundStep& step, const StepOptions& options, const Experiment& experiment) {
  if (options.tile < 0 || options.tile > 10000)
    throw InputError(fmt::format("a tile is a percentage up to 10000, not {}", options.tile));
  std::vector<Depths> local;
  step.team().processes().agree([&] {
    for (const Device& device : step.team().local_devices()) {
      if (options.checked && !device.info().runs_host_code)
        throw Unavailable("the checked mode runs on cpu and sim devices, not on " + device.label());
      for (std::size_t stage = 0; stage < step.stages.size(); ++stage) {
        local.push_back(sweepers_for(device).depths(*step.stages[stage].kernels, step.graph.stages[stage].wiring(),
                                                    device, step.graph.dimensions()));
      }
    }
  });
  PlanOptions planned{.depths = {local.begin(), local.begin() + std::ssize(step.stages)},
                      .fusing = fusing_for(step, experiment),
                      .depth = options.depth,
                      .checked = options.checked,
                      .loopback = experiment.loopback,
                      .no_exchange = experiment.no_exchange};
  const std::vector<Depths> all = step.team().processes().all_gather_values<Depths>(local);
  for (std::size_t entry = 0; entry < all.size(); ++entry) {
    Depths& least = planned.depths[entry % step.stages.size()];
    least = {std::min(least.most, all[entry].most), std::min(least.best, all[entry].best)};
  }
  return planned;
}

std::unique_ptr<Executor> make_executor(const BoundStep& step, const StepOptions& options, const Experiment& experiment,
                                        RunNeeds needs, Patience patience) {
  PlanOptions planned = plan_options(step, options, experiment);
  Draft draft = draft_for(step, options, planned);
  std::optional<FusedKernels> kernels;
  std::int64_t fuses_after = INT64_MAX;
  try {
    const PassPlan& plan = draft.plan;
    if (!plan.fused_passes().empty())
      require_room(step, draft.layouts, count_copies(step.graph, plan, least_rollback(step.graph, plan, needs)));
    const bool waits = options.depth > 0 || plan.architecture == 0 || patience.steps >= plan.steps_to_repay(step.graph);
    if (waits || !has_inexact_sums(step.graph, plan))
      kernels = make_fused_kernels(step, plan, options, experiment, waits);
    if (!kernels && !plan.fused_passes().empty()) {
      fuses_after = plan.steps_to_repay(step.graph);
      planned.fusing.obstacle =
          fmt::format("fewer than {} steps do not repay compiling; prepare() waits for it", fuses_after);
    }
  } catch (const OutOfMemory&) {
    planned.fusing.obstacle = "fusing needs more memory than is free, for a second copy of each field that it writes";
  } catch (const Unavailable& error) {
    planned.fusing.obstacle = error.what();
  }
  if (!kernels && !draft.plan.fused_passes().empty()) draft = draft_for(step, options, planned);
  draft.plan.fuses_after = fuses_after;
  lay_out_fields(step, draft.plan, draft.layouts, needs);
  auto executor =
      std::make_unique<Executor>(step, std::move(draft.plan), kernels.value_or(FusedKernels{}), *draft.model, options);
  connect_exchanges(*executor);
  executor->quiesce();
  return executor;
}

Rollback make_ready(Executor& executor, RunNeeds needs) {
  const BoundStep& step = executor.step();
  const auto buffer_count = [&] {
    std::size_t count = 0;
    for (const auto& field : step.fields) count += field->spares.size();
    return count;
  };
  Layouts layouts;
  for (const auto& grid : step.grids) layouts.push_back(grid->layout);
  const std::size_t before = buffer_count();
  const Rollback rollback = lay_out_fields(step, executor.plan(), layouts, needs);
  if (buffer_count() != before) {
    connect_exchanges(executor);
    executor.quiesce();
  }
  return rollback;
}

Explanation explain(const Executor& executor, const StepOptions& options) {
  const BoundStep& step = executor.step();
  const PassPlan& plan = executor.plan();
  const GridState& grid = *step.grids.front();
  Explanation explanation{
      .model = std::string(executor.model().name),
      .model_reason = options.model == "auto" ? "the first choice among those that can run here" : "asked for",
      .transport = grid.layout->transport->describe(),
      .decomposition = grid.decomposition,
      .split_reason = why_this_split(grid.split),
      .depth = plan.sequences.front().depth,
      .depth_reason = plan.sequences.front().depth_reason,
      .halo = grid.layout->margins.halo,
      .passes = describe_passes(step.graph, plan)};
  const auto count = [&](const FieldReaches& sends) {
    for (const auto& [field, reach] : sends) {
      for (const Transfer& transfer : plan_halo(plan.splits[field], reach)) {
        (transfer.from == transfer.to ? explanation.bytes_within_devices : explanation.bytes_between_devices) +=
            transfer.source.cells() * step.fields[field]->type.size;
      }
    }
  };
  for (const pass::Fused* fused : plan.fused_passes()) count(fused->sends);
  for (const SequencePlan& sequence : plan.sequences) {
    for (const Pass& pass : sequence.passes) {
      if (const auto* sweep = std::get_if<pass::Sweep>(&pass)) count(sweep->sends);
      if (const auto* points = std::get_if<pass::Points>(&pass)) count(points->sends);
    }
  }
  return explanation;
}

}  // namespace yoke::detail
