#include <algorithm>

#include <fmt/format.h>

#include "stencil/compile/kernel_source.hpp"

namespace yoke::detail {
namespace {

using fmt::format;

constexpr std::string_view outline = R"(#include "stencil/compile/device/tile_thread.cuh"

using namespace yoke::detail;

{functors}
extern "C" __global__ void __launch_bounds__({threads}, residents({resident}))
{name}(const YOKE_GRID_CONSTANT PipelineArgs given) {{
  const PipelineArgs& args = uncopied(given);
  if (args.skip != nullptr && *args.skip != 0) return;
  using Thread = TileThread<{lanes}, {width}, {rows}, {warps}, {periodic}, {wrapping}>;
  const GpuTile& tile = args.tiles[blockIdx.x];
  const Visit* visit = args.visits + tile.first_visit;
  int bank = 0;
  int slot = 0;
{state}
  int t = tile.iterations.begin;
  {{
    const Thread at(args, shared_memory());
{first_loads}  }}
#pragma unroll 1
  for (const Stretch* stretch = args.stretches + tile.first_stretch; t < tile.iterations.end; ++stretch) {{
    const int quick_end = args.skipped_turns == 0 ? stretch->quick_end : t;
    if (t < quick_end && tile.is_at_edge) {edge}
    if (t < quick_end) {quick}
    const int end = stretch->end;
    int moment = visit->moment;
    if (t < end) {careful}
  }}
  finish_copies<0>();
  const Thread at(args, shared_memory());
{totals}}}
)";

/// Each form constructs its own Thread, so that values which only it needs take no registers in the others.
constexpr std::string_view loop_outline = R"({{
    const Thread at(args, shared_memory());
{boxes}#pragma unroll 1
    while (t < {end}) {{
#pragma unroll
    for (int copy = 0; copy < {unroll}; ++copy, ++t) {{
{iteration}    }}
    }}
    }})";

std::string loop(const KernelDesign& design, Form form) {
  const bool careful = form == Form::careful;
  if (!careful && design.graph.dimensions() == 1) return "{}";  // its one slice is at both ends
  std::string boxes;
  for (int node = 0; node < std::ssize(design.group.nodes); ++node) {
    if (std::holds_alternative<node::Stage>(design.group.nodes[node]))
      boxes += format("    const unsigned in_box{0} = at.cells_in(args.nodes[{0}]);\n", node);
  }
  return format(fmt::runtime(loop_outline), fmt::arg("boxes", boxes), fmt::arg("end", careful ? "end" : "quick_end"),
                fmt::arg("unroll", careful ? 1 : design.shape.unroll),
                fmt::arg("iteration", iteration_source(design, form)));
}

/// Calls `visit` with each op that runs, and the position of each reduction that it feeds.
void for_each_tally(const KernelDesign& design, const std::function<void(int, const Operands&, int)>& visit) {
  for (int op = 0; op < std::ssize(design.schedule.reads); ++op) {
    const int stage = design.schedule.pipeline.ops[op].stage;
    for (int position = 0; stage >= 0 && position < design.graph.stages[stage].operands.size; ++position) {
      const Operands& operands = design.graph.stages[stage].operands;
      if (operands[position].role == Role::reduction) visit(op, operands, position);
    }
  }
}

std::string state(const KernelDesign& design) {
  const GpuSchedule& schedule = design.schedule;
  std::map<GpuSchedule::Channel, int> channels = schedule.history;
  for (auto version = static_cast<int>(design.graph.fields.size()); version < std::ssize(schedule.version_lags);
       ++version) {
    for (int word = 0; word < schedule.words(design.graph, version); ++word) channels.try_emplace({version, word}, 0);
  }
  std::string text;
  for (const auto& [channel, history] : channels) {
    text += format("  u{} {}[{}][{}][{}] = {{}};\n", 8 * schedule.held_bytes(channel.first), channel_name(channel),
                   history + 1, design.shape.rows, design.shape.width);
  }
  for (const int origin : schedule.loaded)
    text += format("  {} ahead{}[{}];\n", design.lane_type(origin), origin, design.shape.rows);
  for_each_tally(design, [&](int op, const Operands& operands, int position) {
    text += format("  Tally {} = Tally::start(ReduceOp({}));\n", tally_name(op, position),
                   static_cast<int>(operands[position].op));
  });
  return text;
}

std::string first_loads(const KernelDesign& design) {
  std::string text = design.loads_to_registers(0, Form::careful);
  for (int ahead = 0; ahead < design.shared.slots; ++ahead) text += design.loads_to_ring(ahead, Form::careful);
  return text;
}

std::string totals(const KernelDesign& design) {
  std::string text;
  for_each_tally(design, [&](int number, const Operands& operands, int position) {
    const Pipeline::Op& op = design.schedule.pipeline.ops[number];
    text += format("  at.finish(args.nodes[{}], {}, {}, {}, ReduceOp({}), {});\n", op.node, op.turn,
                   operands.count(Role::reduction, position), operands.count(Role::reduction),
                   static_cast<int>(operands[position].op), tally_name(number, position));
  });
  return text;
}

}  // namespace

std::string kernel_source(const KernelDesign& design, const std::vector<std::string>& functors) {
  const Group& group = design.group;
  std::string stages;
  for (std::size_t node = 0; node < group.nodes.size(); ++node) {
    if (const auto* stage = std::get_if<node::Stage>(&group.nodes[node]))
      stages += format("namespace stage{} {{\n{}}}\n", node, functors[stage->stage]);
  }
  unsigned periodic = 0;
  unsigned wrapping = 0;
  for (const int axis : {2, design.schedule.row_axis(), design.schedule.axis}) {
    periodic = 2 * periodic + (group.period[axis] != 0 ? 1 : 0);
    wrapping = 2 * wrapping + (group.wraps.at(axis) ? 1 : 0);
  }
  const GpuShape& shape = design.shape;
  using fmt::arg;
  return format(fmt::runtime(outline), arg("functors", stages), arg("name", fused_kernel_name),
                arg("threads", shape.threads()), arg("lanes", shape.lanes), arg("resident", shape.resident),
                arg("width", shape.width), arg("rows", shape.rows), arg("warps", shape.warps),
                arg("periodic", periodic), arg("wrapping", wrapping), arg("state", state(design)),
                arg("first_loads", first_loads(design)), arg("quick", loop(design, Form::quick)),
                arg("edge", loop(design, Form::edge)), arg("careful", loop(design, Form::careful)),
                arg("totals", totals(design)));
}

}  // namespace yoke::detail
