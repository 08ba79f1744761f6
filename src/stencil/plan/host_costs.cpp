#include <algorithm>
#include <map>

#include <yoke/core/size.hpp>

#include "stencil/plan/costs.hpp"

namespace yoke::detail {
namespace {

// For one thread.
constexpr double memory_bytes_per_second = 1e10;
constexpr double cached_bytes_per_second = 6e10;
constexpr double scalar_bytes_per_second = 1e10;  ///< of a kernel that is not vectorised
constexpr double cache_bytes = 2 << 20;
constexpr double launch_seconds = 1e-6;
constexpr double task_seconds = 1e-7;  ///< for each block of a fused tile
constexpr double side_seconds = 1e-6;  ///< and for each field whose sides it fills
constexpr double row_seconds = 1e-8;   ///< for each row that is copied
// For all threads. Errs on the large side, since fusing gains less where a cache holds the fields.
constexpr double shared_cache_bytes = 24 << 20;

double size_of(const StepGraph& graph, int field) { return static_cast<double>(graph.fields[field].type.size); }

/// The rate at which a thread gets at whole fields.
double field_bytes_per_second(const StepGraph& graph, const Group& group, const Box<3>& part, int threads) {
  std::map<int, int> copies;
  for (const Pipeline::Op& op : unroll(graph, group, 1).ops) {
    for (const Pipeline::Access& access : op.accesses)
      copies[access.field] = std::max(copies[access.field], access.role == Role::next ? 2 : 1);
  }
  double bytes = 0;
  for (const auto& [field, count] : copies) bytes += count * size_of(graph, field) * static_cast<double>(part.cells());
  return bytes > std::max(cache_bytes * threads, shared_cache_bytes) ? memory_bytes_per_second
                                                                     : cached_bytes_per_second;
}

/// The rate of a stage whose fields are in the cache. Compilers do not vectorise across cells as large as D2Q9's.
double kernel_bytes_per_second(const StageNode& stage) {
  const bool has_large_cells = std::ranges::any_of(
      stage.operands, [](const OperandInfo& operand) { return is_field(operand.role) && operand.bytes > 32; });
  return has_large_cells ? scalar_bytes_per_second : cached_bytes_per_second;
}

double scratch_bytes(const StepGraph& graph, const HostSchedule& schedule, const Box<3>& tile) {
  double bytes = 0;
  for (const HostSchedule::Scratch& buffer : schedule.scratch) {
    const Box<3> window =
        spread_over(tile, buffer.rim).with(schedule.axis, buffer.least_lag, buffer.most_lag + schedule.block);
    bytes += size_of(graph, buffer.origin) * static_cast<double>(window.cells());
  }
  return bytes;
}

/// What a tile spends between its kernels: on finding each task's cells, starting rows, and sliding the buffers.
double overhead_seconds(const StepGraph& graph, const HostSchedule& schedule, const Box<3>& tile) {
  const int lag = std::ranges::max(schedule.tasks, {}, &HostSchedule::Task::lag).lag;
  const auto blocks = static_cast<double>(ceil_div<std::int64_t>(tile.extent(schedule.axis) + lag, schedule.block));
  double slid_bytes = 0;
  for (const HostSchedule::Scratch& buffer : schedule.scratch) {
    const Box<3> kept = spread_over(tile, buffer.rim).with(schedule.axis, buffer.least_lag, buffer.most_lag);
    slid_bytes += 2 * size_of(graph, buffer.origin) * static_cast<double>(kept.cells());
  }
  const auto copies = std::ranges::count(schedule.tasks, HostSchedule::Task::Kind::copy, &HostSchedule::Task::kind);
  double block_seconds = static_cast<double>(schedule.tasks.size()) * task_seconds;
  for (const Pipeline::Op& op : schedule.pipeline.ops) {
    for (const Pipeline::Access& access : op.accesses) {
      if (graph.fields[access.field].has_any_rule() && access.role == Role::neighbours) block_seconds += side_seconds;
    }
  }
  return blocks * block_seconds + static_cast<double>(copies * tile.extent(0) * tile.extent(1)) * row_seconds +
         (blocks - 1) * slid_bytes / cached_bytes_per_second;
}

}  // namespace

double plain_bytes(const StageNode& stage, const Box<3>& part) {
  double bytes = 0;
  for (const OperandInfo& operand : stage.operands) {
    if (is_field(operand.role)) bytes += operand.bytes * (operand.role == Role::update ? 2 : 1);
  }
  return bytes * static_cast<double>(std::min(stage.box.cells(), part.cells()));
}

double plain_seconds_on_host(const StepGraph& graph, const Group& group, const Box<3>& part, int threads) {
  const double field_rate = field_bytes_per_second(graph, group, part, threads);
  double seconds = 0;
  for (const Node& node : group.nodes) {
    const auto* sweep = std::get_if<node::Stage>(&node);
    if (sweep == nullptr) continue;
    const StageNode& stage = graph.stages[sweep->stage];
    const double rate = threads * std::min(field_rate, kernel_bytes_per_second(stage));
    seconds += launch_seconds + plain_bytes(stage, part) / rate;
  }
  return seconds;
}

std::optional<double> fused_seconds_on_host(const StepGraph& graph, const Group& group, const Box<3>& part,
                                            int threads) {
  const HostSchedule schedule = schedule_on_host(graph, group, group.depth);
  const Box<3> tile = part & Box<3>{part.begin, part.begin + host_tile(graph, schedule, part, threads)};
  const auto overlap = [&](Spread rim) {
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_whole = tile.extent(axis) >= graph.grids[group.grid].domain.size[axis] && group.period[axis] == 0;
      if (is_whole) rim = rim.with(axis, 0, 1);
    }
    return static_cast<double>(spread_over(tile, rim).cells()) / static_cast<double>(tile.cells());
  };

  const auto cells = static_cast<double>(part.cells());
  double seconds = 0;
  double useful = 0;
  double computed = 0;
  std::map<HostSchedule::Place, double> streamed;
  for (const HostSchedule::Task& task : schedule.tasks) {
    const Pipeline::Op& op = schedule.pipeline.ops[task.op];
    for (const std::vector<HostSchedule::Place>* places : {&task.from, &task.to}) {
      for (const HostSchedule::Place& place : *places) {
        if (place.kind == HostSchedule::Place::Kind::scratch) continue;
        const double bytes = cells * size_of(graph, place.number) * overlap(task.rim);
        streamed[place] = std::max(streamed[place], bytes);
        if (task.kind == HostSchedule::Task::Kind::copy) seconds += bytes / cached_bytes_per_second;
      }
    }
    if (task.kind != HostSchedule::Task::Kind::op || op.stage < 0) continue;
    const double bytes = plain_bytes(graph.stages[op.stage], part);
    useful += bytes;
    computed += bytes * overlap(task.rim);
    seconds += bytes * overlap(task.rim) / kernel_bytes_per_second(graph.stages[op.stage]);
  }
  if (computed > (graph.dimensions() == 3 ? 1.12 : 1.04) * useful) return std::nullopt;
  if (scratch_bytes(graph, schedule, tile) > 2 * cache_bytes) return std::nullopt;
  for (const auto& [place, bytes] : streamed) seconds += bytes / field_bytes_per_second(graph, group, part, threads);
  const std::int64_t tiles = count_tiles(part, tile.end - tile.begin);
  seconds += static_cast<double>(tiles) * overhead_seconds(graph, schedule, tile);
  const double share = static_cast<double>(ceil_div<std::int64_t>(tiles, threads)) / static_cast<double>(tiles);
  return (launch_seconds + seconds * share) / group.depth;
}

}  // namespace yoke::detail
