#include <algorithm>
#include <cmath>

#include "stencil/plan/costs.hpp"

namespace yoke::detail {
namespace {

constexpr double cycles_per_second = 1.7e9;
constexpr int schedulers = 4;             // of a multiprocessor, each issuing one warp's instruction at a time
constexpr int scheduler_registers = 512;  // for each lane
constexpr int most_registers = 255;
constexpr double memory_latency_cycles = 900;
constexpr double kernel_launch_seconds = 2.5e-6;
constexpr double point_seconds = 1e-6;  // a point's value is in host memory
/// The limit on a thread's instructions in one iteration. Compiling takes about a second for each thousand.
constexpr double most_instructions = 2400;

double issue_slots(const Footprint& footprint, const GpuTraits& gpu) {
  return footprint.instructions + footprint.double_instructions * (gpu.double_slowdown - 1.0) * 0.5;
}

/// The share of cycles in which a scheduler finds something to issue.
double utilisation(double warps, bool branches) {
  const double each = warps / schedulers;
  return std::min((branches ? 0.21 : 0.45) * each, 0.92 - 0.56 / std::max(each, 1.0));
}

/// Combines two bottlenecks. The result is a little more than the larger, because two limits that are close also
/// interfere with each other.
double combine_limits(double a, double b) { return std::sqrt(std::hypot(a * a, b * b)); }

/// The registers, instructions and traffic of one thread in an iteration of the quick form.
struct Load {
  double registers = 24;
  double instructions = 12;
  double shared_cycles = 0;  ///< of the unit that serves shuffles and shared memory, for a warp
  double bytes_loaded = 0;   ///< per cell, as is `bytes_stored`
  double bytes_stored = 0;
  int most_history = 0;
  bool branches = false;
  bool has_local_arrays = false;
};

void add_op(const StepGraph& graph, const GpuSchedule& schedule, int op, const GpuShape& shape, Load& load) {
  const Pipeline::Op& turn = schedule.pipeline.ops[op];
  std::set<std::tuple<GpuSchedule::Channel, std::int64_t, std::int64_t, std::int64_t>> shuffled;
  for (std::size_t access = 0; access < turn.accesses.size(); ++access) {
    for (const Tap& tap : schedule.reads[op][access].taps) {
      const std::int64_t shift = tap.offset[2];
      for (int row = 0; row < shape.rows; ++row) {
        for (std::int64_t cell = shift; cell < shift + shape.width; ++cell) {
          if (cell >= 0 && cell < shape.width) continue;
          const int version = turn.accesses[access].version;
          if (!shuffled
                   .insert(
                       {{version, tap.word}, tap.offset[schedule.axis], row + tap.offset[schedule.row_axis()], cell})
                   .second)
            continue;
          load.instructions += schedule.held_bytes(version) / 4.0;
          load.shared_cycles += schedule.held_bytes(version) / 4.0;
        }
      }
    }
  }
  // A profile across the streamed axis stays in registers, and the turns of one stage share them.
  for (const OperandInfo& operand : graph.stages[turn.stage].operands) {
    if (operand.role != Role::profile) continue;
    const int axis = 3 - graph.dimensions() + operand.axis;
    const double words = ceil_div(operand.bytes, 4);
    if (axis == schedule.axis) load.instructions += 2 * words;
    if (axis != schedule.axis && turn.turn == 0) load.registers += words * (axis == 2 ? shape.width : shape.rows);
  }
  const auto reductions = static_cast<double>(graph.stages[turn.stage].fed().size());
  load.registers += 3 * reductions;
  load.instructions += 3 * reductions * shape.rows;
}

Load load_of(const StepGraph& graph, const GpuSchedule& schedule, const GpuShape& shape,
             const std::vector<Footprint>& footprints, const GpuTraits& gpu) {
  const int cells = shape.rows * shape.width;
  Load load;
  double temporaries = 0;
  for (int op = 0; op < std::ssize(schedule.reads); ++op) {
    if (schedule.forms[op] != Form::quick || schedule.rims.ops[op].empty()) continue;
    const Footprint& footprint = footprints[schedule.pipeline.ops[op].stage];
    load.instructions += cells * issue_slots(footprint, gpu) * (shape.knows_parity && footprint.tests_parity ? 0.3 : 1);
    temporaries = std::max(temporaries, std::min((footprint.instructions + footprint.double_instructions) / 6.0, 40.0));
    load.branches = load.branches || (footprint.branches && !footprint.tests_parity);
    load.has_local_arrays = load.has_local_arrays || footprint.has_local_arrays;
    add_op(graph, schedule, op, shape, load);
  }
  load.registers += temporaries + 2 * shape.rows + (shape.warps > 1 ? static_cast<double>(schedule.reads.size()) : 0);
  for (const auto& [channel, history] : schedule.history) {
    load.registers += history * cells * schedule.held_bytes(channel.first) / 4.0;
    load.most_history = std::max(load.most_history, history);
    if (history > 2) load.instructions += history * cells * schedule.held_bytes(channel.first) / 12.0;
  }
  const auto move = [&](int origin, double& bytes, double copies) {
    const double words = cells * schedule.words(graph, origin) * schedule.held_bytes(origin) / 4.0;
    const bool staged = is_staged(graph.fields[origin]);
    bytes += static_cast<double>(graph.fields[origin].type.size);
    load.registers += staged ? words / 2 : copies * words;
    load.instructions += 3 * shape.rows + words * (staged ? 1 : 0.25);
    load.shared_cycles += words * (staged ? 2.5 : 1);
  };
  for (const int origin : schedule.loaded) move(origin, load.bytes_loaded, shape.lookahead > 0 ? 0.8 : 1.5);
  for (const auto& [origin, last] : schedule.pipeline.results)
    move(origin, load.bytes_stored, shape.warps > 1 ? 1.8 : 0.5);
  for (const auto& [op, exchange] : plan_row_exchanges(schedule, shape, Form::quick)) {
    load.instructions += 4 + 2 * static_cast<double>(exchange.offsets.size());
    load.shared_cycles += 2.0 * exchange.bytes / (shape.warps * 128);
  }
  if (gpu.lanes == 64) load.registers *= 1.5;  // AMD's compiler takes more of them than NVIDIA's
  return load;
}

std::vector<GpuShape> shapes_for(int dimensions) {
  std::vector<GpuShape> shapes;
  for (const int width : {1, 2, 4, 8}) {
    if (dimensions < 3) shapes.push_back({width});
    for (const int rows : {1, 2, 3, 4}) {
      for (const int warps : {8, 12, 16}) {
        if (dimensions == 3 && width < 8) shapes.push_back({width, rows, warps});
      }
    }
  }
  return shapes;
}

/// A warp visits its points one after another.
double seconds_at_points(const StepGraph& graph, const Group& group) {
  double seconds = 0;
  for (const Node& node : group.nodes) {
    const auto* visit = std::get_if<node::Points>(&node);
    if (visit == nullptr) continue;
    std::map<std::array<std::int64_t, 3>, int> crowds;
    int most = 0;
    for (const Index<3>& cell : graph.points[visit->points].cells)
      most = std::max(most, ++crowds[{cell[0] / 64, cell[1] / (graph.dimensions() == 3 ? 32 : 128), cell[2] / 64}]);
    seconds += most * point_seconds * (graph.points[visit->points].injects ? 1 : 0.3);
  }
  return seconds;
}

TileColumns columns_of(const StepGraph& graph, const Group& group, const GpuSchedule& schedule, const Box<3>& owned,
                       const Box<3>& part) {
  std::int64_t all = 1;
  std::int64_t inner = 1;
  for (const int axis : {schedule.row_axis(), 2}) {
    const std::int64_t tiles = ceil_div(part.extent(axis), owned.extent(axis));
    all *= tiles;
    inner *= axis < 3 - graph.dimensions() || group.period[axis] != 0 ? tiles : std::max<std::int64_t>(tiles - 2, 0);
  }
  return {part.extent(schedule.axis), inner, all - inner};
}

/// Whether the kernel can know each cell's colour, and a stage would gain by it.
bool may_know_parity(const Group& group, const std::vector<Footprint>& footprints) {
  return group.starts_even && std::ranges::any_of(group.nodes, [&](const Node& node) {
           const auto* stage = std::get_if<node::Stage>(&node);
           return stage != nullptr && footprints[stage->stage].tests_parity;
         });
}

std::optional<FusedCost> cost_of(const StepGraph& graph, const Group& group, const GpuSchedule& schedule,
                                 GpuShape shape, const Box<3>& part, const std::vector<Footprint>& footprints,
                                 const GpuTraits& gpu) {
  const Box<3> owned = owned_in_block(graph, schedule, shape);
  if (owned.empty() || (group.wraps[2] && group.period[2] % shape.width != 0)) return std::nullopt;
  if (shape.rows * shape.width * static_cast<int>(schedule.history.size()) > 8 * most_registers) return std::nullopt;
  // A lane of more than 16 bytes takes several vector accesses, each of which uses only half of every memory sector
  // that it touches.
  const auto is_too_wide = [&](const auto& origin) {
    const FieldNode& field = graph.fields[origin.first];
    return !is_staged(field) && shape.width * field.type.size > 16;
  };
  if (graph.dimensions() > 1 && std::ranges::any_of(schedule.word_bytes, is_too_wide)) return std::nullopt;
  const Load load = load_of(graph, schedule, shape, footprints, gpu);
  if (load.registers > most_registers || (load.instructions > most_instructions && group.depth > 1))
    return std::nullopt;
  const int shared_bytes = lay_out_shared(graph, schedule, shape).bytes;
  const int warps_by_registers = schedulers * (scheduler_registers / round_up(static_cast<int>(load.registers), 8));
  shape.resident = std::min({warps_by_registers / shape.warps, gpu.shared_bytes / std::max(shared_bytes, 1024),
                             std::max(20 / shape.warps, 2)});
  if (shape.resident == 0) return std::nullopt;
  // Unrolling by one more than the history lets each slice stay in the registers where it was made.
  shape.unroll = graph.dimensions() == 1 || load.instructions > most_instructions / 2 ? 1
                 : load.most_history == 2                                             ? 3
                                                                                      : 2;

  if (shape.knows_parity) shape.unroll = load.most_history == 2 && load.instructions < most_instructions / 6 ? 6 : 2;

  const TileColumns columns = columns_of(graph, group, schedule, owned, part);
  const TileLengths lengths = tile_lengths(schedule, columns, std::int64_t{shape.resident} * gpu.processors);
  const auto tiles = static_cast<double>((columns.inner + columns.edge) * ceil_div(columns.slices, lengths.inner));
  const auto iterations = static_cast<double>(lengths.inner + schedule.iterations_before + schedule.iterations_after);
  const double at_once = std::min<double>(std::ceil(tiles / gpu.processors), shape.resident);
  const double warps = at_once * shape.warps;
  const double barrier_loss = shape.warps > 1 && at_once == 1 ? 1.15 : 1;
  const double issue_cycles = warps *
                              combine_limits(gpu.issue_cycles * load.instructions / schedulers, load.shared_cycles) /
                              utilisation(warps, load.branches);
  const double cycles = lengths.iterations * combine_limits(issue_cycles * barrier_loss, memory_latency_cycles);

  // Half of what neighbouring tiles both load comes from the cache.
  const double tile_cells = tiles * iterations * shape.warps * shape.rows * shape.lanes * shape.width;
  const auto cells = static_cast<double>(part.cells());
  double bytes_stored = load.bytes_stored;
  for (const int field : scratch_fields(graph, group, schedule))
    bytes_stored -= 0.9 * static_cast<double>(graph.fields[field].type.size);
  const double bytes = load.bytes_loaded * (cells + tile_cells) / 2 + bytes_stored * cells;
  // The piece of a row that a tile stores ends in the middle of a sector, which wastes bandwidth.
  const double piece_bytes = load.bytes_stored /
                             static_cast<double>(std::max<std::size_t>(schedule.pipeline.results.size(), 1)) *
                             static_cast<double>(owned.extent(2));
  const double waste = 1 + 16 / std::max(piece_bytes, 32.0);
  const double seconds = combine_limits(cycles / cycles_per_second, waste * bytes / gpu.bytes_per_second);
  FusedCost cost{(2 * kernel_launch_seconds + seconds) / group.depth, shape};
  // Local arrays live in memory, and an unfused kernel has more warps to hide that latency.
  if (load.has_local_arrays) cost.least_gain = 6;
  return cost;
}

/// How much slower an unfused sweep is than a copy of the same bytes. With large cells, each load of a warp uses only
/// part of every cache line that it touches.
double plain_slowdown(const StepGraph& graph, const StageNode& stage) {
  const int radius = graph.dimensions() == 3 ? stage.operands.radius() : 0;
  double slowdown = radius > 1 ? 1.6 : radius == 1 ? 1.1 : 1;
  for (const OperandInfo& operand : stage.operands) {
    if (is_field(operand.role)) slowdown = std::max(slowdown, std::min(operand.bytes / 18.0, 4.0));
  }
  return slowdown;
}

}  // namespace

TileLengths tile_lengths(const GpuSchedule& schedule, const TileColumns& columns, std::int64_t resident) {
  const int warm_up = schedule.iterations_before + schedule.iterations_after + (columns.slices > 1 ? 2 : 0);
  const auto lengths_for = [&](std::int64_t cuts, std::int64_t edge_cuts) {
    TileLengths lengths{ceil_div(columns.slices, cuts), ceil_div(columns.slices, edge_cuts)};
    const auto inner_tiles = static_cast<double>(columns.inner * ceil_div(columns.slices, lengths.inner));
    const auto edge_tiles = static_cast<double>(columns.edge * ceil_div(columns.slices, lengths.edge));
    const double inner = columns.inner > 0 ? static_cast<double>(lengths.inner + warm_up) : 0;
    const double edge = columns.edge > 0 ? edge_slowdown * static_cast<double>(lengths.edge + warm_up) : 0;
    const double mean = (inner_tiles * inner + edge_tiles * edge) / (inner_tiles + edge_tiles);
    const double waves = (inner_tiles + edge_tiles) / static_cast<double>(resident);
    // A last wave that is not full is somewhat quicker, and the slowest tile ends late.
    lengths.iterations = (0.7 * std::ceil(waves) + 0.3 * std::max(waves, 1.0) - 1) * mean + 1.2 * std::max(inner, edge);
    return lengths;
  };
  TileLengths best = lengths_for(1, 1);
  for (std::int64_t cuts = 1; cuts <= columns.slices; cuts += 1 + cuts / 32) {
    for (const std::int64_t edge_cuts : {cuts, cuts + 1 + cuts / 2}) {
      const TileLengths lengths = lengths_for(cuts, edge_cuts);
      if (lengths.iterations < best.iterations) best = lengths;
    }
  }
  return best;
}

std::optional<FusedCost> fused_cost_on_gpu(const StepGraph& graph, const Group& group, const Box<3>& part,
                                           const std::vector<Footprint>& footprints, const GpuTraits& gpu) {
  const GpuSchedule schedule = schedule_on_gpu(graph, group, footprints);
  std::optional<FusedCost> best;
  for (GpuShape shape : shapes_for(graph.dimensions())) {
    shape.lanes = gpu.lanes;
    shape.lookahead = gpu.copies_asynchronously && graph.dimensions() > 1 ? (graph.dimensions() == 2 ? 3 : 2) : 0;
    shape.knows_parity = may_know_parity(group, footprints) && graph.dimensions() > 1 && shape.width % 2 == 0 &&
                         (shape.warps == 1 || shape.rows % 2 == 0);
    const std::optional<FusedCost> cost = cost_of(graph, group, schedule, shape, part, footprints, gpu);
    if (cost && (!best || cost->seconds < best->seconds)) best = cost;
  }
  if (best) best->seconds = combine_limits(best->seconds, seconds_at_points(graph, group));
  return best;
}

double plain_seconds_on_gpu(const StepGraph& graph, const Group& group, const Box<3>& part,
                            const std::vector<Footprint>& footprints, const GpuTraits& gpu) {
  double seconds = 0;
  for (const Node& node : group.nodes) {
    if (!std::holds_alternative<node::Swap>(node)) seconds += kernel_launch_seconds;
    const auto* number = std::get_if<node::Stage>(&node);
    if (number == nullptr) continue;
    const StageNode& stage = graph.stages[number->stage];
    const double bytes = plain_bytes(stage, part) * plain_slowdown(graph, stage);
    const double slots = static_cast<double>(std::min(stage.box.cells(), part.cells())) / gpu.lanes * gpu.issue_cycles *
                         (issue_slots(footprints[number->stage], gpu) + 4);
    seconds += std::max(bytes / gpu.bytes_per_second / (bytes < gpu.cache_bytes / 2.0 ? 2 : 1),
                        slots / (0.85 * schedulers * gpu.processors * cycles_per_second));
  }
  return seconds;
}

}  // namespace yoke::detail
