#include <algorithm>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "stencil/compile/device/pipeline_args.hpp"
#include "stencil/plan/argument_slots.hpp"
#include "stencil/plan/costs.hpp"
#include "stencil/plan/fusing.hpp"
#include "stencil/plan/halos.hpp"

namespace yoke::detail {
namespace {

constexpr int most_depth = 32;

class Fuser {
 public:
  Fuser(const StepGraph& graph, const std::vector<Decomposition>& splits, const PlanOptions& options, int sequence,
        PassPlan& plan)
      : graph_(graph),
        splits_(splits),
        options_(options),
        devices_(options.fusing),
        sequence_(sequence),
        plan_(plan),
        fused_(plan.sequences[sequence]) {}

  void fuse() {
    const std::vector<Pass> plain = std::exchange(fused_.passes, {});
    for (std::span rest(plain); !rest.empty();) {
      std::size_t length = 0;
      std::string ended_by;
      while (length < rest.size() && (ended_by = obstacle(rest.first(length + 1))).empty()) ++length;
      const bool whole = length == plain.size();
      if (fused_.passes.empty() && !whole) fused_.depth_reason = ended_by;
      const std::span run = rest.first(std::max<std::size_t>(length, 1));
      const std::string why_apart = length == 0 ? ended_by : add_fused(run, whole);
      if (whole && !why_apart.empty()) fused_.depth_reason = why_apart;
      for (const Pass& pass : why_apart.empty() ? run.first(0) : run) fused_.passes.push_back(pass);
      fused_.endings.resize(fused_.passes.size(), why_apart);
      if (!ended_by.empty()) fused_.endings.back() = ended_by;
      rest = rest.subspan(run.size());
    }
  }

 private:
  [[nodiscard]] Group group_of(std::span<const Pass> passes) const {
    Group group{.counts_steps = sequence_ == 0};
    for (const Pass& pass : passes) {
      if (const auto* sweep = std::get_if<pass::Sweep>(&pass)) group.nodes.emplace_back(node::Stage{sweep->stage});
      if (const auto* visit = std::get_if<pass::Points>(&pass)) group.nodes.emplace_back(node::Points{visit->points});
      if (const auto* swap = std::get_if<node::Swap>(&pass)) group.nodes.emplace_back(*swap);
    }
    for (const int number : graph_.fields_of(group.nodes)) {
      const FieldNode& field = graph_.fields[number];
      group.grid = field.grid;
      for (int axis = 0; axis < 3; ++axis) {
        if (!field.domain.is(axis, Boundary::Kind::periodic)) continue;
        group.period[axis] = field.domain.size[axis];
        // A thread's cells along a row must not straddle the end.
        group.wraps.at(axis) = devices_.host_threads == 0 && !options_.loopback &&
                               splits_[field.grid].parts_per_axis[axis] == 1 &&
                               (axis < 2 || group.period[axis] % 4 == 0);
      }
    }
    const auto is_even = [](std::int64_t number) { return number % 2 == 0; };
    group.starts_even =
        std::ranges::all_of(group.period.at, is_even) &&
        std::ranges::all_of(splits_[group.grid].parts, [&](const Box<3>& part) { return is_even(part.begin[2]); });
    return group;
  }

  /// Why these cannot share a pass, given that all but the last can.
  [[nodiscard]] std::string obstacle(std::span<const Pass> passes) const {
    if (std::string why = std::visit([this](const auto& pass) { return obstacle_in(pass); }, passes.back());
        !why.empty())
      return why;
    const Group group = group_of(passes);
    const std::vector<int> fields = graph_.fields_of(group.nodes);
    for (const int number : fields) {
      const FieldNode& field = graph_.fields[number];
      if (field.grid != group.grid) return "stages on different grids do not share a pass";
      for (int axis = 0; axis < 3; ++axis) {
        if (group.period[axis] != 0 && (field.has_rule(axis) || field.domain.boundaries[axis].ghosts > 0))
          return fmt::format("field \"{}\" has a boundary on an axis where another field is periodic", field.name);
      }
    }
    if (devices_.gpu) {
      const ArgumentSlots slots(graph_, group, devices_.footprints);
      if (std::ssize(group.nodes) > max_fused_nodes || std::ssize(slots.fields) > max_fused_fields ||
          std::ssize(slots.inputs) > max_fused_inputs)
        return "a kernel takes at most 16 actions, 24 fields, and 32 profiles and scalars";
      if (slots.constant_bytes > max_fused_constant_bytes)
        return "a kernel takes at most 2048 bytes of functors and parameters";
    }
    if (std::string why = why_too_thin(group); !why.empty()) return why;
    if (devices_.gpu && !cost_of(group)) return "more would not fit in a GPU's registers and shared memory";
    return "";
  }

  [[nodiscard]] std::string obstacle_in(const pass::Sweep& sweep) const {
    const StageNode& stage = graph_.stages[sweep.stage];
    if (!stage.fed().empty() && (graph_.wants_exact_sums() || plan_.scalars_on_devices))
      return "exact sums are not fused";
    if (stage.operands.crosses_grids()) return "a stage that reads another grid is not fused";
    if (graph_.fields_of({node::Stage{sweep.stage}}).empty()) return "a stage without fields is not fused";
    if (!devices_.gpu) return "";
    const Index<3>& size = graph_.grids[stage.grid].domain.size;
    if (std::max(size[0], graph_.dimensions() == 3 ? size[1] * size[2] : std::max(size[1], size[2])) > 1 << 29)
      return "an axis or a plane has more than 2^29 cells";  // the kernels count them in 32 bits
    return devices_.footprints[sweep.stage].obstacle;
  }

  [[nodiscard]] std::string obstacle_in(const pass::Points& visit) const {
    const ElementType::Kind kind = graph_.fields[graph_.points[visit.points].field].type.kind;
    const bool is_number = kind != ElementType::Kind::opaque && kind != ElementType::Kind::boolean;
    return devices_.gpu && !is_number ? "a GPU fuses sources and receivers only in fields of numbers" : "";
  }

  [[nodiscard]] std::string obstacle_in(const node::Swap& swap) const {
    const bool alike = graph_.fields[swap.first].sides == graph_.fields[swap.second].sides;
    return alike ? "" : "a swap of fields with different boundaries is not fused";
  }

  static std::string obstacle_in(const pass::Scalars& /*scalars*/) { return "scalars are computed between passes"; }
  static std::string obstacle_in(const node::Gather& /*gather*/) { return "all devices take part in what follows"; }
  static std::string obstacle_in(const node::Loop& /*loop*/) { return "an inner loop has passes of its own"; }
  static std::string obstacle_in(const pass::Fused& /*fused*/) { return "it is fused already"; }

  /// Why the parts are too thin for the group's rim, or empty if they are not. A rim may reach into the neighbouring
  /// part or periodic image, but not beyond it.
  [[nodiscard]] std::string why_too_thin(const Group& group) const {
    Spread rim{};
    for (const Spread& read : rims_of(graph_, unroll(graph_, group, group.depth)).versions) rim = hull(rim, read);
    const Decomposition& split = splits_[group.grid];
    for (const Box<3>& part : split.parts) {
      for (int axis = 0; axis < 3 && !is_idle(part); ++axis) {
        const bool has_neighbour = split.parts_per_axis[axis] > 1 || group.period[axis] != 0;
        if (part.empty() || (has_neighbour && std::max(-rim.begin[axis], rim.end[axis] - 1) > part.extent(axis)))
          return fmt::format("a part is only {} cells thick", part.empty() ? 0 : part.extent(axis));
      }
    }
    return "";
  }

  [[nodiscard]] Box<3> largest_part(const Group& group) const {
    return std::ranges::max(splits_[group.grid].parts, {}, &Box<3>::cells);
  }

  /// Returns nothing if the group cannot run fused, and an infinite time if it can but should do so only when asked.
  [[nodiscard]] std::optional<FusedCost> cost_of(const Group& group) const {
    const Box<3> part = largest_part(group);
    if (devices_.gpu) return fused_cost_on_gpu(graph_, group, part, devices_.footprints, *devices_.gpu);
    return FusedCost{fused_seconds_on_host(graph_, group, part, devices_.host_threads).value_or(infinity())};
  }

  [[nodiscard]] double plain_seconds(const Group& group) const {
    const Box<3> part = largest_part(group);
    return devices_.gpu ? plain_seconds_on_gpu(graph_, group, part, devices_.footprints, *devices_.gpu)
                        : plain_seconds_on_host(graph_, group, part, devices_.host_threads);
  }

  struct Depth {
    Group group;
    FusedCost cost;
    std::string limit;  ///< why it is no deeper
  };

  /// Chooses the depth: the one asked for, as far as that is possible, and otherwise the fastest.
  [[nodiscard]] Depth deepen(Group group) const {
    const bool asked = options_.depth > 0;
    const std::int64_t turns = sequence_ > 0 ? graph_.sequences[sequence_].count : most_depth;
    const auto most =
        static_cast<int>(std::min<std::int64_t>({asked ? options_.depth : most_depth, most_depth, turns}));
    Depth best{group, *cost_of(group), most == options_.depth ? "asked for" : "the most there is"};
    if (most == turns && sequence_ > 0) best.limit = "the whole loop";
    while (group.depth < most) {
      group.depth = std::min(group.depth + (asked || group.depth < 6 ? 1 : group.depth < 16 ? 2 : 4), most);
      const std::string too_thin = why_too_thin(group);
      const std::optional<FusedCost> cost = too_thin.empty() ? cost_of(group) : std::nullopt;
      if (!cost) {
        best.limit = too_thin.empty() ? "the most that fits in a GPU's registers and shared memory" : too_thin;
        break;
      }
      if (asked || cost->seconds < 0.98 * best.cost.seconds) best = {group, *cost, best.limit};
    }
    return best;
  }

  static void keep_apart(std::span<const Pass> passes, pass::Fused& fused) {
    for (const Pass& pass : passes) {
      if (const auto* sweep = std::get_if<pass::Sweep>(&pass)) {
        fused.opens = sweep->opens;  // only a step of one stage skips `open`
        fused.apart.emplace_back(*sweep);
        std::get<pass::Sweep>(fused.apart.back()).opens = true;
      }
      if (const auto* visit = std::get_if<pass::Points>(&pass)) fused.apart.emplace_back(*visit);
      if (const auto* swap = std::get_if<node::Swap>(&pass)) fused.apart.emplace_back(*swap);
    }
  }

  /// Appends the passes as one fused pass and returns an empty string, or else returns why they stay separate.
  std::string add_fused(std::span<const Pass> passes, bool whole) {
    const auto stages =
        std::ranges::count_if(passes, [](const Pass& pass) { return std::holds_alternative<pass::Sweep>(pass); });
    if (stages == 0 || (stages == 1 && !whole)) return "there is no other stage to share its pass with";

    const bool asked = options_.depth > 0;
    const Group once = group_of(passes);
    const auto [group, cost, limit] = whole ? deepen(once) : Depth{once, *cost_of(once)};
    const double plain = plain_seconds(group);
    const bool is_plain = stages == 1 && group.depth == 1;
    if (is_plain && asked) return limit;
    if (is_plain || (!asked && cost.least_gain * cost.seconds > plain)) return "fusing is not expected to be faster";

    pass::Fused fused{.group = group,
                      .shape = cost.shape,
                      .reads = halos_read(graph_, splits_[group.grid], group, devices_.host_threads > 0)};
    keep_apart(passes, fused);
    if (devices_.gpu && !asked)
      fused.least_turns =
          std::min(static_cast<int>(careful_slowdown * group.depth * cost.seconds / plain) + 1, group.depth);
    if (devices_.host_threads == 0 && whole && sequence_ == 0)
      fused.scratch = scratch_fields(graph_, group, schedule_on_gpu(graph_, group, devices_.footprints));
    fused_.passes.emplace_back(std::move(fused));
    fused_.saved_seconds += std::max(plain - cost.seconds, 0.0);
    fused_.depth = group.depth;
    if (whole) fused_.depth_reason = asked ? limit : "the best for this step on these devices";
    share_periods(group);
    return "";
  }

  /// A tile's rim continues past the end of a periodic axis, and reads every field of the group there. So fields that
  /// are not periodic need wrapped halos too.
  void share_periods(const Group& group) {
    for (int axis = 0; axis < 3; ++axis) {
      const auto is_bounded = [&](int field) {
        return !graph_.fields[field].domain.is(axis, Boundary::Kind::periodic);
      };
      if (group.period[axis] == 0 || std::ranges::none_of(graph_.fields_of(group.nodes), is_bounded)) continue;
      for (std::size_t field = 0; field < graph_.fields.size(); ++field) {
        if (graph_.fields[field].grid == group.grid && !graph_.fields[field].has_rule(axis))
          plan_.splits[field].domain.boundaries[axis].kind = Boundary::Kind::periodic;
      }
    }
  }

  const StepGraph& graph_;
  const std::vector<Decomposition>& splits_;
  const PlanOptions& options_;
  const Fusing& devices_;
  int sequence_;
  PassPlan& plan_;
  SequencePlan& fused_;
};

}  // namespace

void fuse_passes(const StepGraph& graph, const std::vector<Decomposition>& splits, const PlanOptions& options,
                 int sequence, PassPlan& plan) {
  Fuser(graph, splits, options, sequence, plan).fuse();
}

}  // namespace yoke::detail
