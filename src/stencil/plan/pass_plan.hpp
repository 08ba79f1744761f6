#pragma once

// How a step runs on one split: its passes over memory in order, how many steps share one, which halos each reads and
// sends, and where the arithmetic on scalars falls between them.

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <yoke/plan/detail/halo.hpp>
#include <yoke/runtime/detail/gpu_traits.hpp>

#include "stencil/plan/gpu_schedule.hpp"

namespace yoke::detail {

/// The maximum number of steps in a batch. Each step has a slot in the ring buffers of reductions and points.
inline constexpr int batch_slots = 192;

/// By field.
using FieldReaches = std::map<int, Reach>;

/// The depths that a stage's precompiled kernels offer: any number of sweeps up to `most`. They apply only where the
/// stage is a whole step or loop body.
struct Depths {
  int most = 1;
  int best = 1;
};

/// What the planner needs to know about the devices to fuse an arbitrary group of stages. For GPUs, the kernel is
/// compiled at run time.
struct Fusing {
  std::string obstacle;  ///< why the devices cannot fuse; empty if they can
  int host_threads = 0;  ///< 0 if no device is a CPU
  std::optional<GpuTraits> gpu;
  std::vector<Footprint> footprints;  ///< with a GPU, for each stage
};

struct PlanOptions {
  std::vector<Depths> depths;  ///< for each stage
  Fusing fusing;
  int depth = 0;  ///< as in StepOptions
  bool checked = false;
  bool edges_first = false;  ///< sweep the edges first, so that the exchange overlaps the interior
  bool loopback = false;     ///< as in Experiment
  bool no_exchange = false;
};

namespace pass {

struct Sweep {
  int stage = 0;
  int depth = 1;
  FieldReaches reads;
  FieldReaches sends;        ///< the halos of its outputs that later passes read
  Index<3> edges{};          ///< if not 0, cells this close to a part's ends are swept first, separately
  bool copies_back = false;  ///< a `next` of few cells is copied into the current buffer, instead of replacing it
  bool opens = true;         ///< see Exchange::open

  friend bool operator==(const Sweep&, const Sweep&) = default;
};

struct Points {
  int points = 0;
  FieldReaches sends;

  friend bool operator==(const Points&, const Points&) = default;
};

/// One thread on each device takes totals and does arithmetic.
struct Scalars {
  ScalarCode code;
  /// The last pass of the turn that changes a scalar. The sequence's test is evaluated here.
  bool closes = false;

  friend bool operator==(const Scalars&, const Scalars&) = default;
};

/// Nodes that share one pass. All that they write goes to new buffers.
struct Fused {
  Group group;
  GpuShape shape;
  FieldReaches reads;
  FieldReaches sends;
  Index<3> edges{};
  bool opens = true;
  std::vector<int> scratch;  ///< see `scratch_fields`
  /// Fewer turns than this run unfused, because the fused kernel takes as long for a few turns as for its full depth.
  int least_turns = 1;
  /// The same nodes as separate passes, for fewer than `least_turns` turns or for a turn with exact sums.
  std::vector<std::variant<Sweep, Points, node::Swap>> apart;

  friend bool operator==(const Fused&, const Fused&) = default;
};

}  // namespace pass

using Pass = std::variant<pass::Sweep, pass::Points, pass::Scalars, pass::Fused, node::Gather, node::Swap, node::Loop>;

struct SequencePlan {
  std::vector<Pass> passes;
  std::vector<std::string> endings;  ///< for each pass, why the next is not part of it; may be empty
  double saved_seconds = 0;          ///< the modelled time that fusing saves in one turn
  int depth = 1;                     ///< the number of turns in one pass over memory
  std::string depth_reason;
  /// Whether the host issues this loop's turns in batches, because their number is large or unknown. Otherwise the loop
  /// is unrolled into the script of the enclosing sequence.
  bool is_issued_in_batches = false;
  std::int64_t cells = 0;  ///< that the busiest device sweeps in a turn, outside loops that are issued in batches

  friend bool operator==(const SequencePlan&, const SequencePlan&) = default;
};

/// What a grid's fields need around their own cells.
struct Margins {
  int halo = 0;
  Index<3> extra{};
  std::array<bool, 3> beyond_sides{};  ///< whether the halo goes on past the ends of each axis

  friend Margins operator|(Margins a, const Margins& b);
  friend bool operator==(const Margins&, const Margins&) = default;
};

struct PassPlan {
  std::vector<SequencePlan> sequences;
  std::vector<Margins> margins;       ///< for each grid
  std::vector<Decomposition> splits;  ///< for each field
  /// Whether the devices keep the scalars and total every reduction exactly. If not, the host totals each batch.
  bool scalars_on_devices = false;
  bool runs_on_host = false;
  bool loopback = false;
  bool no_exchange = false;
  /// The GPU architecture that fused passes are compiled for, and the stages' footprints; 0 and empty without GPUs.
  int architecture = 0;
  std::vector<Footprint> footprints;
  /// If fusing was put off to avoid waiting for the compiler, the number of steps after which to plan again with it.
  std::int64_t fuses_after = INT64_MAX;

  /// Whether a halo takes anything from another device, or with `loopback` from the transport.
  [[nodiscard]] bool needs_transport(int field, const Reach& reach) const;
  /// One for each stage, also for those in fused passes.
  [[nodiscard]] std::vector<pass::Sweep> sweeps() const;
  [[nodiscard]] std::vector<const pass::Fused*> fused_passes() const;
  /// The modelled number of steps after which the fused passes have saved the time that compiling them takes.
  [[nodiscard]] std::int64_t steps_to_repay(const StepGraph& graph) const;
  /// Whether the step is one fused pass and nothing else.
  [[nodiscard]] bool is_one_fused_pass() const;
};

/// `splits` has one for each of the graph's grids.
PassPlan plan_passes(const StepGraph& graph, const std::vector<Decomposition>& splits, const PlanOptions& options);

/// How a run can roll back steps that the devices did before the host had checked their results.
enum class Rollback {
  never,
  pin,   ///< the step's one pass does not overwrite its input, so a batch only has to keep those buffers
  copy,  ///< each field that changes is copied at the start of a batch
};

/// What a run asks of the steps in the middle of a batch.
struct RunNeeds {
  bool tests = false;
  bool watches = false;  ///< the user sees their reductions, through a history or `on_step`
};

Rollback choose_rollback(const StepGraph& graph, const PassPlan& plan, RunNeeds needs);
/// Whether the step changes a field's cells or swaps it.
bool changes(const StepGraph& graph, int field);
/// The number of buffers that each field needs.
std::vector<int> count_copies(const StepGraph& graph, const PassPlan& plan, Rollback rollback);

/// A readable line for each pass, for `explain()`.
std::vector<std::string> describe_passes(const StepGraph& graph, const PassPlan& plan);

}  // namespace yoke::detail
