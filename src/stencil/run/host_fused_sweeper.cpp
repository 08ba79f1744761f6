// Follows a HostSchedule, with the stages' own kernels on buffers in the cache. It needs no compiler.

#include <climits>

#include <yoke/core/deadline.hpp>

#include "stencil/plan/host_schedule.hpp"
#include "stencil/run/fused_sweeper.hpp"
#include "stencil/run/host_view.hpp"
#include "stencil/run/side_fill.hpp"

namespace yoke::detail {
namespace {

using HostPlace = HostSchedule::Place;
using Task = HostSchedule::Task;

/// What all tiles share in a pass of a given depth.
struct HostPass {
  HostPass(const FusedSetup& setup, int turns)
      : step(setup.step),
        group(setup.pass.group),
        schedule(schedule_on_host(step.graph, group, turns)),
        part(setup.part),
        work(setup.work),
        cells(step.graph.grids[group.grid].domain.cells_and_ghosts()),
        tile(scaled_tile(host_tile(step.graph, schedule, work, setup.device.info().processors), step.graph.dimensions(),
                         setup.tile)),
        narrow_squares(step.graph.only_stage(0) >= 0) {
    cells.end = cells.end + step.graph.grids[group.grid].extra;
    cells = joined_with_images(cells, group.period);
    for (const Pipeline::Op& op : schedule.pipeline.ops) {
      if (op.turn > 0) break;
      const Spread& rim = schedule.rims.ops[&op - schedule.pipeline.ops.data()];
      if (op.points >= 0)
        points[op.points] = points_in(step.graph.points[op.points], spread_over(work, widest(rim)), group.period);
      for (const Pipeline::Access& access : op.accesses) {
        const FieldNode& field = step.graph.fields[access.field];
        if (field.has_any_rule()) side_values[access.field] = side_values_of(field);
      }
    }
  }

  /// Swaps can give a later turn a wider rim than the first.
  [[nodiscard]] Spread widest(Spread rim) const {
    for (const Spread& other : schedule.rims.ops) rim = hull(rim, other);
    return rim;
  }

  const BoundStep& step;
  Group group;
  HostSchedule schedule;
  PartLayout part;
  Box<3> work;
  Box<3> cells;  ///< that exist, or are periodic images
  Index<3> tile;
  bool narrow_squares;  ///< squares are summed in float, which needs a host loop that can redo the pass
  std::map<int, std::vector<PlacedPoint>> points;
  std::map<int, std::vector<std::byte>> side_values;  ///< of each field that has a boundary
};

class Tile {
 public:
  Tile(const HostPass& pass, const FusedArgs& args, std::int64_t number)
      : pass_(pass),
        graph_(pass.step.graph),
        schedule_(pass.schedule),
        args_(args),
        number_(number),
        owned_(tile_at(pass.work, pass.tile, number)),
        axis_(schedule_.axis) {}

  void run() {
    std::int64_t first = INT64_MAX;
    std::int64_t end = INT64_MIN;
    for (const Task& task : schedule_.tasks) {
      first = std::min(first, region(task).begin[axis_] + task.lag);
      end = std::max(end, region(task).end[axis_] + task.lag);
    }
    make_scratch(first);
    for (std::int64_t t = first; t < end; t += schedule_.block) {
      if (t != first) slide_scratch();
      for (const Task& task : schedule_.tasks) {
        const Box<3> cells = region(task) & region(task).with(axis_, t - task.lag, t + schedule_.block - task.lag);
        if (!cells.empty()) run(task, cells);
        note_progress();
      }
    }
  }

 private:
  [[nodiscard]] Box<3> region(const Task& task) const { return spread_over(owned_, task.rim) & pass_.cells; }

  void make_scratch(std::int64_t first) {
    struct alignas(64) Line {
      std::byte bytes[64];
    };
    std::vector<std::size_t> first_lines{0};
    for (const HostSchedule::Scratch& buffer : schedule_.scratch) {
      Box<3> window = spread_over(owned_, buffer.rim)
                          .with(axis_, first - buffer.most_lag, first + schedule_.block - buffer.least_lag);
      window.begin[2] =
          owned_.begin[2] - round_up<std::int64_t>(std::max<std::int64_t>(-buffer.rim.begin[2], 0), host_lanes);
      const std::int64_t stride_y = round_up<std::int64_t>(window.extent(2), host_lanes);
      const View& view =
          scratch_.emplace_back(View{nullptr, window.begin, stride_y, stride_y * window.extent(1),
                                     static_cast<std::ptrdiff_t>(graph_.fields[buffer.origin].type.size)});
      first_lines.push_back(first_lines.back() +
                            ceil_div<std::size_t>(view.stride_z * window.extent(0) * view.cell_bytes, sizeof(Line)));
    }
    thread_local std::vector<Line> memory;
    if (memory.size() < first_lines.back()) memory.resize(first_lines.back());
    for (std::size_t buffer = 0; buffer < scratch_.size(); ++buffer)
      scratch_[buffer].data = memory[first_lines[buffer]].bytes;
  }

  /// Moves the buffers on by a block, keeping the slices that later tasks still read.
  void slide_scratch() {
    for (std::size_t number = 0; number < scratch_.size(); ++number) {
      View& buffer = scratch_[number];
      const int kept = schedule_.scratch[number].most_lag - schedule_.scratch[number].least_lag;
      const std::ptrdiff_t slice_bytes = (axis_ == 0 ? buffer.stride_z : buffer.stride_y) * buffer.cell_bytes;
      std::memmove(buffer.data, buffer.data + schedule_.block * slice_bytes, kept * slice_bytes);
      buffer.origin[axis_] += schedule_.block;
    }
  }

  [[nodiscard]] View view(const HostPlace& place) const {
    if (place.kind == HostPlace::Kind::scratch) return scratch_[place.number];
    return {(place.kind == HostPlace::Kind::source ? args_.sources : args_.destinations)[place.number],
            pass_.part.stored.begin, pass_.part.stride_y(), pass_.part.stride_z(),
            static_cast<std::ptrdiff_t>(graph_.fields[place.number].type.size)};
  }

  void run(const Task& task, const Box<3>& cells) {
    if (task.kind == Task::Kind::copy) {
      constexpr std::int64_t uncached_bytes = 16 << 20;
      const View to = view(task.to.front());
      const bool streams =
          task.to.front().kind == HostPlace::Kind::destination && pass_.work.cells() * to.cell_bytes >= uncached_bytes;
      return (streams ? stream_box : copy_box)(to, view(task.from.front()), cells);
    }
    const Pipeline::Op& op = schedule_.pipeline.ops[task.op];
    if (op.points >= 0) return visit_points(task, op, cells);

    const StageNode& stage = graph_.stages[op.stage];
    const Box<3> joined = joined_with_images(stage.box, pass_.group.period);
    Index<3> period = pass_.group.period;
    for (int axis = 0; axis < 3 && !stage.operands.sees_index(); ++axis)
      period[axis] *= joined.extent(axis) == stage.box.extent(axis) ? 1 : 0;
    const Box<3>& box = stage.operands.sees_index() ? stage.box : joined;
    if (task.kind == Task::Kind::op) {
      for (std::size_t access = 0; access < op.accesses.size(); ++access) prepare(task, op, access, cells, joined);
    }
    for (const Index<3>& shift : images_meeting(box, cells, period)) {
      const Box<3> inside = cells & box.shifted(shift);
      if (task.kind == Task::Kind::copy_box) {
        copy_box(view(task.to.front()), view(task.from.front()), inside);
      } else if (stage.operands.count(Role::reduction) == 0) {
        compute(task, op, inside, shift, false);
      } else {
        for_each_box_outside(inside, owned_, [&](const Box<3>& rim) { compute_rim(task, op, rim, inside, shift); });
        compute_counted(task, op, inside & owned_, shift);
      }
    }
  }

  /// Gives a buffer what lies beyond the field's sides, or the old values of the cells that the stage leaves.
  void prepare(const Task& task, const Pipeline::Op& op, std::size_t access, const Box<3>& cells,
               const Box<3>& box) const {
    const auto& [position, role, field, version, result] = op.accesses[access];
    const View from = view(task.from[access]);
    if (role == Role::next && task.carries_over)
      for_each_box_outside(cells, box, [&](const Box<3>& kept) { copy_box(view(task.to[access]), from, kept); });

    const auto values = pass_.side_values.find(field);
    if (values == pass_.side_values.end() || task.from[access].kind != HostPlace::Kind::scratch) return;
    const Shape& shape = graph_.stages[op.stage].operands[position].shape;
    Box<3> reached = cells;
    for (int axis = 0; axis < 3; ++axis) {
      if (pass_.group.period[axis] == 0) reached = reached & reached.with(axis, box.begin[axis], box.end[axis]);
    }
    reached = spread_over(reached, {{shape.low[0], shape.low[1], shape.low[2]},
                                    {shape.high[0] + 1, shape.high[1] + 1, shape.high[2] + 1}});
    SideFill fill = side_fill_of(graph_.fields[field], reached, pass_.group.period);
    fill.origin = from.address({});
    fill.stride_y = from.stride_y;
    fill.stride_z = from.stride_z;
    fill.values = values->second.data();
    fill_sides_here(fill);
  }

  /// Whole lanes are quicker than fewer cells one by one. So unless cells are updated in place, a row of a rim ends in
  /// a lane that overlaps other cells of `inside`. It cannot go beyond them, to values that no field has held.
  void compute_rim(const Task& task, const Pipeline::Op& op, const Box<3>& cells, const Box<3>& inside,
                   const Index<3>& shift) {
    const std::int64_t rest = cells.extent(2) % host_lanes;
    if (rest == 0 || inside.extent(2) < host_lanes || !graph_.stages[op.stage].operands.writes_only_next())
      return compute(task, op, cells, shift, false);
    compute(task, op, cells.with(2, cells.begin[2], cells.end[2] - rest), shift, false);
    const std::int64_t last_lane = std::max(cells.end[2] - host_lanes, inside.begin[2]);
    compute(task, op, cells.with(2, last_lane, last_lane + host_lanes), shift, false);
  }

  /// A kernel with reductions vectorises from the first cell of each row. The cells before the first aligned one are
  /// computed separately, so that the rest have aligned loads and stores.
  void compute_counted(const Task& task, const Pipeline::Op& op, const Box<3>& cells, const Index<3>& shift) {
    std::int64_t aligned = owned_.begin[2] + round_up<std::int64_t>(cells.begin[2] - owned_.begin[2], host_lanes);
    if (cells.extent(2) < 16 * host_lanes) aligned = cells.begin[2];
    compute(task, op, cells.with(2, cells.begin[2], aligned), shift, true);
    compute(task, op, cells.with(2, aligned, cells.end[2]), shift, true);
  }

  /// The functor sees the indices of `cells` less `shift`.
  void compute(const Task& task, const Pipeline::Op& op, const Box<3>& cells, const Index<3>& shift, bool counted) {
    if (cells.empty()) return;
    const StageKernels& stage = *pass_.step.stages[op.stage].kernels;
    const SweepArgs& args = args_.stages.at(op.stage);
    for (int position = 0; position < stage.operands.size; ++position)
      block_.operands[position] = {args.operands[position]};
    for (std::size_t access = 0; access < op.accesses.size(); ++access) {
      block_.operands[op.accesses[access].position] = view(task.to[access]).pointer(cells.begin);
      block_.previous[op.accesses[access].position] = view(task.from[access]).pointer(cells.begin);
    }
    block_.box = cells.shifted(Index<3>{} - shift);
    block_.step = args_.step + (pass_.group.counts_steps ? op.turn : 0);
    Partial* const totals =
        counted ? args.partials + op.turn * stage.operands.count(Role::reduction) * args.items + number_ : nullptr;
    call_kernel(pass_.narrow_squares ? stage.host.fused : stage.host.plain, stage, args, block_, totals, args.items);
  }

  void visit_points(const Task& task, const Pipeline::Op& op, const Box<3>& cells) const {
    const View field = view(task.to.front());
    std::vector<PointArgs::Point> points;
    for (const PlacedPoint& point : in_slices(pass_.points.at(op.points), cells, axis_)) {
      if (cells.contains(point.cell)) points.push_back({field.offset(point.cell), point.number});
    }
    const PointAction& action = pass_.step.points[op.points];
    const PointArgs args{field.data,
                         args_.point_values.at(op.points) + op.turn * std::ssize(action.cells) * field.cell_bytes,
                         points.data(), std::ssize(points), nullptr};
    for (std::ptrdiff_t point = 0; point < args.count; ++point) action.host(args, point);
  }

  const HostPass& pass_;
  const StepGraph& graph_;
  const HostSchedule& schedule_;
  const FusedArgs& args_;
  std::int64_t number_;
  Box<3> owned_;
  int axis_;
  std::vector<View> scratch_;
  HostBlock block_{};
};

std::vector<MemoryAccess> accesses_of(const HostPass& pass, const FusedArgs& args, std::int64_t tiles) {
  std::vector<MemoryAccess> accesses;
  const auto add = [&](const std::byte* field, const Box<3>& box, std::size_t cell_bytes, bool writes) {
    if (field == nullptr || box.empty()) return;
    const std::ptrdiff_t offset = pass.part.offset(box.begin) - pass.part.offset(pass.part.stored.begin);
    accesses.push_back({field + offset * cell_bytes, pass.part.pitch(cell_bytes), extent_of(box, cell_bytes), writes});
  };
  for (std::size_t origin = 0; origin < args.sources.size(); ++origin) {
    const std::size_t cell_bytes = pass.step.graph.fields[origin].type.size;
    add(args.sources[origin], spread_over(pass.work, pass.schedule.rims.versions[origin]) & pass.part.stored,
        cell_bytes, false);
    add(args.destinations[origin], pass.work, cell_bytes, true);
  }
  for (const auto& [number, stage] : args.stages) {
    const std::size_t rows = args.turns * pass.step.graph.stages[number].fed().size();
    const std::size_t row_pitch = stage.items * sizeof(Partial);
    if (rows > 0)
      accesses.push_back({stage.partials, {row_pitch, row_pitch * rows}, {tiles * sizeof(Partial), rows}, true});
  }
  return accesses;
}

class HostFusedSweeper final : public FusedSweeper {
 public:
  explicit HostFusedSweeper(const FusedSetup& setup) {
    for (int turns = 1; turns <= setup.pass.group.depth; ++turns) {
      passes_.push_back(std::make_shared<const HostPass>(setup, turns));
      items_ = std::max(items_, count_tiles(setup.work, passes_.back()->tile));
    }
  }

  [[nodiscard]] std::ptrdiff_t items() const override { return items_; }

  void sweep(const Stream& stream, const FusedArgs& args) const override {
    const std::shared_ptr<const HostPass>& pass = passes_[args.turns - 1];
    const std::int64_t tiles = count_tiles(pass->work, pass->tile);
    const auto run = [pass, args](std::int64_t tile) {
      if (args.skip == nullptr || *args.skip == 0) Tile(*pass, args, tile).run();
    };
    launch(stream, {"fused pass", tiles, run, accesses_of(*pass, args, tiles)});
  }

 private:
  std::vector<std::shared_ptr<const HostPass>> passes_;  ///< for one turn, two, and so on
  std::ptrdiff_t items_ = 0;
};

}  // namespace

std::unique_ptr<FusedSweeper> make_host_fused_sweeper(const FusedSetup& setup) {
  return std::make_unique<HostFusedSweeper>(setup);
}

}  // namespace yoke::detail
