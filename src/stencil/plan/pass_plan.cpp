#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "stencil/plan/fusing.hpp"
#include "stencil/plan/halos.hpp"
#include "stencil/plan/pass_plan.hpp"
#include "stencil/plan/scalar_passes.hpp"

namespace yoke::detail {
namespace {

/// A loop with more passes than this is not unrolled into one script.
constexpr std::int64_t most_unrolled_passes = 4096;

std::int64_t largest_part(const Decomposition& split, const Box<3>& box) {
  std::int64_t most = 0;
  for (const Box<3>& part : split.parts) most = std::max(most, (part & box).cells());
  return most;
}

class Planner {
 public:
  Planner(const StepGraph& graph, const std::vector<Decomposition>& splits, const PlanOptions& options)
      : graph_(graph), splits_(splits), options_(options) {}

  PassPlan plan() && {
    if (options_.depth < 0) throw InputError(fmt::format("a depth must be positive, not {}", options_.depth));
    plan_.runs_on_host = options_.fusing.host_threads > 0;
    plan_.loopback = options_.loopback;
    plan_.no_exchange = options_.no_exchange;
    plan_.architecture = options_.fusing.gpu.value_or(GpuTraits{}).architecture;
    plan_.footprints = options_.fusing.footprints;
    for (const FieldNode& field : graph_.fields) {
      plan_.splits.push_back(extended(splits_[field.grid], field.extra));
      plan_.splits.back().domain = field.domain;
    }
    const auto sequences = static_cast<int>(graph_.sequences.size());
    plan_.sequences.resize(sequences);
    find_batched_loops();
    plan_.scalars_on_devices =
        needs_scalars_on_devices(graph_) || std::ranges::any_of(plan_.sequences, &SequencePlan::is_issued_in_batches);
    for (int sequence = sequences - 1; sequence >= 0; --sequence) plan_sequence(sequence);
    plan_.margins = plan_margins(graph_, plan_);
    return std::move(plan_);
  }

 private:
  /// Works backwards, because an inner loop's sequence comes after that of the enclosing loop and must be decided
  /// first.
  void find_batched_loops() {
    std::vector<std::int64_t> unrolled(graph_.sequences.size());
    for (std::size_t number = graph_.sequences.size() - 1; number > 0; --number) {
      const Sequence& sequence = graph_.sequences[number];
      bool batched = !sequence.test.empty() || sequence.count > most_unrolled_passes;
      std::int64_t passes = 0;
      for (const Node& node : sequence.nodes) {
        const auto* loop = std::get_if<node::Loop>(&node);
        passes += loop != nullptr ? unrolled[loop->sequence] : 1;
        batched = batched || (loop != nullptr && plan_.sequences[loop->sequence].is_issued_in_batches);
      }
      unrolled[number] = batched ? 0 : passes * sequence.count;
      plan_.sequences[number].is_issued_in_batches = batched || unrolled[number] > most_unrolled_passes;
    }
  }

  void plan_sequence(int sequence) {
    SequencePlan& plan = plan_.sequences[sequence];
    plan.depth_reason = options_.depth == 1 ? "asked for"
                        : options_.checked  ? "the checked mode is not fused"
                                            : options_.fusing.obstacle;
    const bool fuses_alone = options_.depth != 1 && !options_.checked && has_fused_kernel(sequence);
    if (fuses_alone) choose_depth(sequence);
    add_passes(sequence);
    add_sends(sequence);
    if (fuses_alone || !plan.depth_reason.empty()) return;
    fuse_passes(graph_, splits_, options_, sequence, plan_);
    add_sends(sequence);
  }

  /// Whether the sequence is a single stage that should be fused by its precompiled kernels.
  [[nodiscard]] bool has_fused_kernel(int sequence) const {
    const int number = graph_.only_stage(sequence);
    if (number < 0 || options_.depths[number].most == 1 || !graph_.sequences[sequence].test.empty()) return false;
    const StageNode& stage = graph_.stages[number];
    if (!stage.fed().empty() && (graph_.wants_exact_sums() || plan_.scalars_on_devices)) return false;
    if (sequence > 0 && stage.operands.count(Role::step) > 0) return false;
    const std::vector<int> fields = graph_.fields_of({node::Stage{number}});
    for (const int field : fields) {
      const FieldNode& node = graph_.fields[field];
      if (node.has_any_rule() || node.domain != graph_.fields[fields.front()].domain) return false;
    }
    // Those kernels count cells along an axis in 32 bits.
    if (std::ranges::max(graph_.grids[stage.grid].domain.size.at) > 1 << 28) return false;
    const Fusing& other = options_.fusing;
    return options_.depths[number].best > 1 || !other.obstacle.empty() ||
           (other.gpu && !other.footprints[number].obstacle.empty());
  }

  void choose_depth(int sequence) {
    SequencePlan& plan = plan_.sequences[sequence];
    const int number = graph_.only_stage(sequence);
    const StageNode& stage = graph_.stages[number];
    const Depths& depths = options_.depths[number];
    plan.depth = std::min(options_.depth > 0 ? options_.depth : depths.best, depths.most);
    plan.depth_reason = options_.depth == 0            ? "the best for this stage on these devices"
                        : plan.depth == options_.depth ? "asked for"
                                                       : "the nearest that this stage has a kernel for";
    if (plan.depth == 1 && !options_.fusing.obstacle.empty()) plan.depth_reason = options_.fusing.obstacle;
    if (sequence > 0 && graph_.sequences[sequence].count < plan.depth) {
      plan.depth = static_cast<int>(std::max<std::int64_t>(graph_.sequences[sequence].count, 1));
      plan.depth_reason = "the whole loop";
    }
    const Decomposition& split = plan_.splits[stage.written().front()];
    const int radius = stage.operands.radius();
    for (const Box<3>& part : split.parts) {
      for (int axis = 0; axis < 3 && radius > 0 && !part.empty(); ++axis) {
        const std::int64_t fits = std::max<std::int64_t>(part.extent(axis) / radius, 1);
        if (!has_halo(split, axis) || fits >= plan.depth) continue;
        plan.depth = static_cast<int>(fits);
        plan.depth_reason = fmt::format("a part is only {} cells thick", part.extent(axis));
      }
    }
  }

  void add_passes(int sequence) {
    SequencePlan& plan = plan_.sequences[sequence];
    ScalarPlacer placer(graph_, plan.passes);
    for (const Node& node : graph_.sequences[sequence].nodes) {
      if (plan_.scalars_on_devices) placer.before(node);
      std::visit(Overloaded{
                     [&](const node::Stage& stage) {
                       plan.passes.emplace_back(sweep_of(sequence, stage.stage));
                       const StageNode& swept = graph_.stages[stage.stage];
                       plan.cells += largest_part(splits_[swept.grid], swept.box);
                     },
                     [&](const node::Points& points) { plan.passes.emplace_back(pass::Points{points.points}); },
                     [&](const node::Gather& gather) { plan.passes.emplace_back(gather); },
                     [&](const node::Swap& swap) { plan.passes.emplace_back(swap); },
                     [&](const node::Loop& loop) {
                       plan.passes.emplace_back(loop);
                       const SequencePlan& inner = plan_.sequences[loop.sequence];
                       if (!inner.is_issued_in_batches)
                         plan.cells += inner.cells * graph_.sequences[loop.sequence].count;
                     },
                     [](const node::Assign&) {},
                 },
                 node);
    }
    if (plan_.scalars_on_devices) placer.finish(sequence);
  }

  [[nodiscard]] pass::Sweep sweep_of(int sequence, int number) const {
    const StageNode& stage = graph_.stages[number];
    const GridNode& grid = graph_.grids[stage.grid];
    const Decomposition& split = splits_[stage.grid];
    const int depth = plan_.sequences[sequence].depth;
    pass::Sweep sweep{number, depth, halos_read(graph_, stage, depth)};
    const bool alone = graph_.only_stage(sequence) == number;
    sweep.copies_back = (!alone || (sequence > 0 && depth == 1)) && stage.operands.count(Role::next) > 0 &&
                        stage.box.cells() < grid.domain.cells().cells() / 2;
    // A step of one stage alternates between buffers, so its exchange can skip `open`: a neighbour's previous send
    // already shows that it has finished with the halo. That needs every receiver to send as well, which a part that
    // has no cells but is not idle never does.
    const auto only_receives = [](const Box<3>& part) { return part.empty() && !is_idle(part); };
    sweep.opens = !alone || sequence > 0 || plan_.scalars_on_devices || std::ranges::any_of(split.parts, only_receives);
    return sweep;
  }

  void add_sends(int sequence) {
    std::vector<Pass>& passes = plan_.sequences[sequence].passes;
    const std::vector<FieldReaches> all_sends = halos_sent(graph_, plan_, sequence);
    for (std::size_t position = 0; position < passes.size(); ++position) {
      Pass& pass = passes[position];
      const FieldReaches& sends = all_sends[position];
      if (auto* points = std::get_if<pass::Points>(&pass)) points->sends = sends;
      if (auto* sweep = std::get_if<pass::Sweep>(&pass)) {
        sweep->sends = sends;
        sweep->edges = sweep->copies_back ? Index<3>{} : edges_for(sends);
      }
      if (auto* fused = std::get_if<pass::Fused>(&pass)) {
        fused->sends = sends;
        fused->edges = edges_for(sends);
      }
    }
  }

  [[nodiscard]] Index<3> edges_for(const FieldReaches& sends) const {
    Index<3> edges{};
    for (const auto& [field, reach] : sends) {
      const Decomposition& split = plan_.splits[field];
      for (int axis = 0; axis < 3 && options_.edges_first && !options_.no_exchange; ++axis) {
        const bool loops_back = options_.loopback && split.domain.is(axis, Boundary::Kind::periodic);
        if (split.parts_per_axis[axis] > 1 || loops_back) edges[axis] = std::max(edges[axis], reach.width[axis]);
      }
    }
    return edges;
  }

  const StepGraph& graph_;
  const std::vector<Decomposition>& splits_;
  const PlanOptions& options_;
  PassPlan plan_;
};

}  // namespace

PassPlan plan_passes(const StepGraph& graph, const std::vector<Decomposition>& splits, const PlanOptions& options) {
  return Planner(graph, splits, options).plan();
}

bool PassPlan::needs_transport(int field, const Reach& reach) const {
  const Decomposition& split = splits[field];
  for (int axis = 0; axis < 3; ++axis) {
    const bool loops_back = loopback && split.domain.is(axis, Boundary::Kind::periodic);
    if (reach.width[axis] > 0 && (split.parts_per_axis[axis] > 1 || loops_back)) return true;
  }
  return false;
}

std::vector<pass::Sweep> PassPlan::sweeps() const {
  std::vector<pass::Sweep> all;
  for (const SequencePlan& sequence : sequences) {
    for (const Pass& pass : sequence.passes) {
      if (const auto* sweep = std::get_if<pass::Sweep>(&pass)) all.push_back(*sweep);
    }
  }
  for (const pass::Fused* fused : fused_passes()) {
    for (const auto& pass : fused->apart) {
      if (const auto* sweep = std::get_if<pass::Sweep>(&pass)) all.push_back(*sweep);
    }
  }
  std::ranges::sort(all, {}, &pass::Sweep::stage);
  return all;
}

std::vector<const pass::Fused*> PassPlan::fused_passes() const {
  std::vector<const pass::Fused*> all;
  for (const SequencePlan& sequence : sequences) {
    for (const Pass& pass : sequence.passes) {
      if (const auto* fused = std::get_if<pass::Fused>(&pass)) all.push_back(fused);
    }
  }
  return all;
}

std::int64_t PassPlan::steps_to_repay(const StepGraph& graph) const {
  constexpr double compile_seconds = 2;
  constexpr std::int64_t likely_turns = 20;  // of a loop that a test ends
  std::vector<double> saved(sequences.size());
  for (std::size_t number = sequences.size(); number-- > 0;) {
    saved[number] = sequences[number].saved_seconds;
    for (const Pass& pass : sequences[number].passes) {
      const auto* loop = std::get_if<node::Loop>(&pass);
      if (loop == nullptr) continue;
      const Sequence& body = graph.sequences[loop->sequence];
      const std::int64_t turns = body.test.empty() ? body.count : std::min(body.count, likely_turns);
      saved[number] += static_cast<double>(turns) * saved[loop->sequence];
    }
  }
  const double seconds = compile_seconds * static_cast<double>(fused_passes().size());
  return static_cast<std::int64_t>(seconds / std::max(saved.front(), 1e-9)) + 1;
}

bool PassPlan::is_one_fused_pass() const {
  const std::vector<Pass>& passes = sequences.front().passes;
  return passes.size() == 1 && std::holds_alternative<pass::Fused>(passes.front());
}

}  // namespace yoke::detail
