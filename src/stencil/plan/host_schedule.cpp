#include <algorithm>
#include <climits>

#include "stencil/plan/host_schedule.hpp"

namespace yoke::detail {
namespace {

using Place = HostSchedule::Place;
using Task = HostSchedule::Task;

class HostScheduler {
 public:
  HostScheduler(const StepGraph& graph, const Group& group, int turns) : graph_(graph) {
    schedule_.pipeline = unroll(graph, group, turns);
    schedule_.rims = rims_of(graph, pipeline_);
    schedule_.axis = streamed_axis(graph.dimensions());
    for (const Pipeline::Version& version : pipeline_.versions)
      places_.push_back({Place::Kind::source, version.origin});
  }

  HostSchedule schedule() && {
    for (int op = 0; op < std::ssize(pipeline_.ops); ++op) add_op(op);
    for (const auto& [origin, last] : pipeline_.results) {
      const Place destination{Place::Kind::destination, origin};
      if (places_[last] != destination)
        add_copy({.kind = Task::Kind::copy, .rim = same_cell}, places_[last], destination);
    }
    // A longer block means less of the buffers to slide, and more cache to hold them.
    const int lag = std::ranges::max(schedule_.tasks, {}, &Task::lag).lag;
    schedule_.block = graph_.dimensions() == 3 ? 4 : graph_.dimensions() == 2 ? std::clamp(lag, 8, 32) : 1;
    return std::move(schedule_);
  }

 private:
  /// The least lags at which a buffer may next be read in the same slice, and written.
  struct Hazards {
    int read = 0;
    int write = 0;
  };

  void add_op(int number) {
    const Pipeline::Op& op = pipeline_.ops[number];
    const Spread& rim = schedule_.rims.ops[number];
    if (rim.empty()) return;
    const bool widespread = op.stage >= 0 && is_widespread(graph_, graph_.stages[op.stage]);
    Task task{.op = number, .carries_over = widespread, .rim = rim};
    for (const Pipeline::Access& access : op.accesses) {
      const bool moves = access.role == Role::next && widespread;
      if (access.result >= 0 && !moves && places_[access.version].kind == Place::Kind::source) load(access.version);
    }
    std::vector<Spread> spreads;
    for (const Pipeline::Access& access : op.accesses) {
      const Place from = places_[access.version];
      task.from.push_back(from);
      task.to.push_back(access.role != Role::next ? from
                        : widespread && is_last_use(access.result)
                            ? Place{Place::Kind::destination, pipeline_.versions[access.result].origin}
                            : scratch_other_than(from, pipeline_.versions[access.version].origin));
      spreads.push_back(declared_spread(graph_, op, access));
      if (access.result >= 0) places_[access.result] = widespread ? task.to.back() : from;
    }
    add(task, spreads, [&](std::size_t access) { return op.accesses[access].result >= 0; });
    for (std::size_t access = 0; access < op.accesses.size() && !widespread; ++access) {
      if (op.accesses[access].role == Role::next)
        add_copy({.kind = Task::Kind::copy_box, .op = number, .rim = rim}, task.to[access], task.from[access]);
    }
  }

  void load(int origin) {
    const Place source = places_[origin];
    places_[origin] = scratch_other_than(source, origin);
    add_copy({.kind = Task::Kind::copy, .rim = schedule_.rims.versions[origin]}, source, places_[origin]);
  }

  void add_copy(Task task, const Place& from, const Place& to) {
    task.from = {from};
    task.to = {to};
    add(std::move(task), {same_cell}, [](std::size_t /*access*/) { return true; });
  }

  void add(Task task, const std::vector<Spread>& spreads, const std::function<bool(std::size_t)>& writes) {
    const auto low = [&](std::size_t access) { return static_cast<int>(spreads[access].begin[schedule_.axis]); };
    const auto high = [&](std::size_t access) { return static_cast<int>(spreads[access].end[schedule_.axis]) - 1; };
    for (std::size_t access = 0; access < spreads.size(); ++access) {
      if (task.from[access].kind == Place::Kind::scratch)
        task.lag = std::max(task.lag, hazards_[task.from[access]].read + high(access));
      if (writes(access)) task.lag = std::max(task.lag, hazards_[task.to[access]].write);
    }
    for (std::size_t access = 0; access < spreads.size(); ++access) {
      Hazards& read = hazards_[task.from[access]];
      read.write = std::max(read.write, task.lag - low(access));
      use(task.from[access], spread_over(task.rim, spreads[access]), task.lag - high(access), task.lag - low(access));
    }
    for (std::size_t access = 0; access < spreads.size(); ++access) {
      if (!writes(access)) continue;
      hazards_[task.to[access]] = {task.lag, task.lag};
      use(task.to[access], task.rim, task.lag, task.lag);
    }
    schedule_.tasks.push_back(std::move(task));
  }

  void use(const Place& place, const Spread& rim, int least_lag, int most_lag) {
    if (place.kind != Place::Kind::scratch) return;
    HostSchedule::Scratch& buffer = schedule_.scratch[place.number];
    buffer = {buffer.origin, hull(buffer.rim, rim), std::min(buffer.least_lag, least_lag),
              std::max(buffer.most_lag, most_lag)};
  }

  /// A field's versions alternate between two buffers.
  Place scratch_other_than(const Place& taken, int origin) {
    std::vector<HostSchedule::Scratch>& all = schedule_.scratch;
    Place place{Place::Kind::scratch};
    while (place.number < std::ssize(all) && (all[place.number].origin != origin || place == taken)) ++place.number;
    if (place.number == std::ssize(all)) all.push_back({origin, no_spread, INT_MAX, INT_MIN});
    return place;
  }

  /// Whether the version is a result that nothing reads, and for which no rim is computed.
  [[nodiscard]] bool is_last_use(int version) const {
    const auto reads = [&](const Pipeline::Op& op) {
      return std::ranges::count(op.accesses, version, &Pipeline::Access::version) > 0;
    };
    return schedule_.rims.ops[pipeline_.versions[version].writer] == same_cell &&
           std::ranges::none_of(pipeline_.ops, reads);
  }

  const StepGraph& graph_;
  HostSchedule schedule_;
  const Pipeline& pipeline_ = schedule_.pipeline;
  std::vector<Place> places_;  ///< of each version
  std::map<Place, Hazards> hazards_;
};

}  // namespace

HostSchedule schedule_on_host(const StepGraph& graph, const Group& group, int turns) {
  return HostScheduler(graph, group, turns).schedule();
}

Index<3> even_tile(const Box<3>& work, const Index<3>& most) {
  Index<3> tile{};
  for (int axis = 0; axis < 3; ++axis)
    tile[axis] = ceil_div(work.extent(axis), ceil_div(work.extent(axis), most[axis]));
  tile[2] = round_up<std::int64_t>(tile[2], host_lanes);
  return tile;
}

std::int64_t count_tiles(const Box<3>& work, const Index<3>& tile) {
  return ceil_div(work.extent(0), tile[0]) * ceil_div(work.extent(1), tile[1]) * ceil_div(work.extent(2), tile[2]);
}

Index<3> host_tile(const StepGraph& graph, const HostSchedule& schedule, const Box<3>& work, int threads) {
  constexpr std::int64_t least_tile_cells = 1 << 14;
  const int dimensions = graph.dimensions();
  std::int64_t column_bytes = 4;  // that one cell of a slice takes in all the buffers
  for (const HostSchedule::Scratch& buffer : schedule.scratch) {
    column_bytes += (schedule.block + buffer.most_lag - buffer.least_lag) *
                    static_cast<std::int64_t>(graph.fields[buffer.origin].type.size);
  }
  Spread rim{};
  for (const HostSchedule::Task& task : schedule.tasks) rim = hull(rim, task.rim);

  Index<3> most = work.end - work.begin;
  // In 2D the buffers fit a second-level cache. Twice the width spills into the shared cache, which pays only while
  // few threads contend for it.
  const std::int64_t cache_bytes = dimensions == 1 ? 1 << 15 : threads <= 4 ? 1 << 20 : 1 << 19;
  most[2] = std::max(dimensions == 3 ? 320 : cache_bytes / column_bytes, 8 * rim.extent(2));
  if (dimensions == 3) most[1] = std::max<std::int64_t>(32, 4 * rim.extent(1));

  const int axis = dimensions == 1 ? 2 : schedule.axis;
  const Index<3> tile = even_tile(work, most);
  const std::int64_t slice_cells = Box<3>{{}, tile}.with(axis, 0, 1).cells();
  const auto cut_into = [&](std::int64_t cuts) {
    most[axis] = std::max({ceil_div(tile[axis], cuts), 4 * rim.extent(axis), least_tile_cells / slice_cells});
    return even_tile(work, most);
  };
  // Threads take tiles in waves, and a last wave that is nearly empty costs as much as a full one.
  const auto slices_a_thread = [&](std::int64_t cuts) {
    const Index<3> cut = cut_into(cuts);
    return ceil_div<std::int64_t>(count_tiles(work, cut), threads) * (cut[axis] + rim.extent(axis));
  };
  const std::int64_t fewest = ceil_div<std::int64_t>(threads > 1 ? 4 * threads : 1, count_tiles(work, tile));
  std::int64_t best = fewest;
  for (std::int64_t cuts = fewest + 1; cuts <= 2 * fewest; ++cuts) {
    if (slices_a_thread(cuts) < slices_a_thread(best)) best = cuts;
  }
  return cut_into(best);
}

}  // namespace yoke::detail
