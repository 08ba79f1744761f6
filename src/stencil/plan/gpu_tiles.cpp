#include <algorithm>
#include <climits>
#include <tuple>

#include <yoke/plan/detail/halo.hpp>

#include "stencil/plan/costs.hpp"
#include "stencil/plan/gpu_tiles.hpp"
#include "stencil/plan/side_rules.hpp"

namespace yoke::detail {
namespace {

class Tiler {
 public:
  Tiler(const StepGraph& graph, const Group& group, const GpuSchedule& schedule, const GpuShape& shape,
        const GpuWork& work)
      : graph_(graph),
        group_(group),
        schedule_(schedule),
        shape_(shape),
        work_(with_whole_lanes(work)),
        axis_(schedule.axis),
        rows_(schedule.row_axis()),
        in_block_(owned_in_block(graph, schedule, shape)) {
    for (int op = 0; op < std::ssize(schedule.reads) && schedule.pipeline.ops[op].turn == 0; ++op) {
      const Pipeline::Op& first = schedule.pipeline.ops[op];
      if (first.stage >= 0) quick_boxes_[first.node] = joined_with_images(quick_box(op), group.period);
      if (first.points >= 0)
        points_[first.node] =
            points_in(graph.points[first.points], spread_over(work.cells, schedule.rim), group.period);
    }
  }

  GpuTiles cut() && {
    const std::vector<Box<3>> columns = cut_columns();
    std::vector<bool> at_edge;
    at_edge.reserve(columns.size());
    for (const Box<3>& column : columns) at_edge.push_back(is_at_edge(column) || !has_regular_lanes(tile_at(column)));
    const std::int64_t edges = std::ranges::count(at_edge, true);
    const TileLengths lengths =
        tile_lengths(schedule_, {work_.cells.extent(axis_), std::ssize(columns) - edges, edges}, work_.resident_blocks);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      std::int64_t length = at_edge[column] ? lengths.edge : lengths.inner;
      if (work_.tile > 0) length = ceil_div<std::int64_t>(length * work_.tile, 100);
      length = std::min(length, most_slices);
      for (std::int64_t first = work_.cells.begin[axis_]; first < work_.cells.end[axis_]; first += length)
        add_tile(columns[column].with(axis_, first, first + length), at_edge[column]);
    }
    // Tiles that run side by side share their rims through the cache.
    std::ranges::stable_sort(tiles_.tiles, {}, [](const GpuTile& tile) { return tile.owned[0].begin; });
    return std::move(tiles_);
  }

 private:
  /// Limits a tile's length, so that a thread's count stays exact in a float and `Visit::moment` fits an int.
  static constexpr std::int64_t most_slices = 1 << 16;

  /// Extends the work to a whole lane at the high end of a bounded row. The extra cells are safe to write, because they
  /// are padding or are filled by a boundary afterwards.
  [[nodiscard]] GpuWork with_whole_lanes(GpuWork work) const {
    const GridNode& grid = graph_.grids[group_.grid];
    const std::int64_t end = work.stored.begin[2] + round_up<std::int64_t>(work.cells.end[2] - work.stored.begin[2],
                                                                           std::max(shape_.width, 4));
    if (!work.has_periodic_rows && work.cells.end[2] == grid.domain.cells_and_ghosts().end[2] + grid.extra[2] &&
        end <= work.stored.end[2])
      work.cells.end[2] = end;
    return work;
  }

  [[nodiscard]] std::vector<Box<3>> cut_columns() const {
    const Box<3>& cells = work_.cells;
    const std::int64_t first_cell =
        cells.begin[2] - (cells.begin[2] - work_.stored.begin[2]) % std::max(shape_.width, 4);
    const std::int64_t first_row =
        cells.begin[rows_] - (shape_.knows_parity ? (cells.begin[rows_] - in_block_.begin[rows_]) & 1 : 0);
    std::vector<Box<3>> columns;
    for (std::int64_t row = first_row; row < cells.end[rows_]; row += in_block_.extent(rows_)) {
      for (std::int64_t cell = first_cell; cell < cells.end[2]; cell += in_block_.extent(2))
        columns.push_back(
            cells.with(rows_, row, row + in_block_.extent(rows_)).with(2, cell, cell + in_block_.extent(2)));
    }
    return columns;
  }

  /// The cells of a stage's box where no boundary touches its reads.
  [[nodiscard]] Box<3> quick_box(int op) const {
    const Pipeline::Op& turn = schedule_.pipeline.ops[op];
    Box<3> box = graph_.stages[turn.stage].box;
    if (schedule_.forms[op] == Form::careful) return box;
    for (std::size_t access = 0; access < turn.accesses.size(); ++access) {
      const Box<3> cells = graph_.fields[turn.accesses[access].field].domain.cells_and_ghosts();
      for (const Tap& tap : schedule_.reads[op][access].taps) {
        for (int axis = 0; axis < 3; ++axis) {
          if (group_.period[axis] == 0 && (axis == axis_ || schedule_.forms[op] == Form::quick))
            box = box & box.with(axis, cells.begin[axis] - tap.offset[axis], cells.end[axis] - tap.offset[axis]);
        }
      }
    }
    return box;
  }

  /// A tile with only its position set.
  [[nodiscard]] GpuTile tile_at(const Box<3>& place) const {
    GpuTile tile{.first_row = static_cast<int>(place.begin[rows_] - in_block_.begin[rows_]),
                 .first_cell = static_cast<int>(place.begin[2] - in_block_.begin[2])};
    for (int axis = 0; axis < 3; ++axis) tile.owned[axis] = kernel_range(schedule_, place & work_.cells, axis);
    return tile;
  }

  [[nodiscard]] bool is_at_edge(const Box<3>& column) const {
    for (int op = 0; op < std::ssize(schedule_.reads) && has_slices(); ++op) {
      if (schedule_.forms[op] == Form::careful || schedule_.rims.ops[op].empty()) continue;
      const Box<3>& box = quick_boxes_.at(schedule_.pipeline.ops[op].node);
      const Box<3> cells =
          spread_over(column & work_.cells, schedule_.rims.ops[op]).with(axis_, box.begin[axis_], box.end[axis_]);
      if (box.empty()) return true;
      if (schedule_.forms[op] == Form::quick ? !box.contains(cells)
                                             : !images_meeting(box, cells, group_.period).empty())
        return true;
    }
    // A staged field's rows are copied whole.
    const Range direct =
        group_.wraps[2] ? Range{0, static_cast<int>(group_.period[2])} : kernel_range(schedule_, work_.stored, 2);
    const int first = tile_at(column).first_cell;
    return stages() && (first < direct.begin || first + shape_.lanes * shape_.width > direct.end);
  }

  void add_tile(const Box<3>& place, bool at_edge) {
    const Box<3> owned = place & work_.cells;
    GpuTile tile = tile_at(place);
    tile.is_at_edge = at_edge;
    tile.first_stretch = static_cast<int>(tiles_.stretches.size());
    tile.first_visit = static_cast<int>(tiles_.visits.size());
    tile.iterations = {tile.owned[0].begin - schedule_.iterations_before,
                       tile.owned[0].end + schedule_.iterations_after};
    tile.iterations.begin -= odd_part(tile.iterations.begin);

    const bool is_all_careful = !has_slices() || odd_part(tile.first_cell) != 0 || !has_regular_lanes(tile);
    const auto [known, is_new] =
        stretches_by_slices_.try_emplace({tile.owned[0].begin, at_edge, is_all_careful}, tile.first_stretch);
    if (!is_new && !depends_on_column()) {
      tile.first_stretch = known->second;
      tile.first_visit = 0;
      tiles_.tiles.push_back(tile);
      return;
    }

    careful_.clear();
    if (is_all_careful) careful_.push_back(tile.iterations);
    for (const int origin : schedule_.loaded) {
      const int lag = schedule_.version_lags[origin] - 1;  // each iteration loads for a later one
      Range direct = kernel_range(schedule_, work_.stored, 0);
      if (group_.wraps.at(axis_)) direct = {0, static_cast<int>(group_.period[axis_])};
      careful_.insert(careful_.end(),
                      {{INT_MIN, direct.begin + lag}, {direct.end + lag - std::max(shape_.lookahead - 1, 0), INT_MAX}});
    }
    for (int op = 0; op < std::ssize(schedule_.reads); ++op) {
      const Spread& rim = schedule_.rims.ops[op];
      if (schedule_.pipeline.ops[op].points >= 0) add_visits(op, spread_over(owned, rim), tile);
      if (schedule_.pipeline.ops[op].stage >= 0 && has_slices()) note_box(op, spread_over(owned, rim), at_edge);
    }
    std::stable_sort(tiles_.visits.begin() + tile.first_visit, tiles_.visits.end(),
                     [](const Visit& a, const Visit& b) { return a.moment < b.moment; });
    tiles_.visits.push_back({INT_MAX});
    add_stretches(tile.iterations);
    tiles_.tiles.push_back(tile);
  }

  /// Whether two tiles that cover the same slices, and are both edge tiles or both inner ones, can differ in their
  /// stretches or visits.
  [[nodiscard]] bool depends_on_column() const {
    return !points_.empty() || std::ranges::count(schedule_.forms, Form::careful) > 0;
  }

  /// False for a 1D grid. Its single slice is at both ends of the streamed axis, so it always takes the careful form.
  [[nodiscard]] bool has_slices() const { return graph_.dimensions() > 1; }

  [[nodiscard]] bool stages() const {
    return std::ranges::any_of(schedule_.word_bytes,
                               [&](const auto& origin) { return is_staged(graph_.fields[origin.first]); });
  }

  /// Whether each thread owns all of its cells in a row or none, and they are contiguous in memory.
  [[nodiscard]] bool has_regular_lanes(const GpuTile& tile) const {
    const int unit = stages() ? std::max(shape_.width, 4) : shape_.width;
    const auto is_aligned = [&](std::int64_t cell) { return (cell - tile.first_cell) % unit == 0; };
    const Range covered{tile.first_cell, tile.first_cell + shape_.lanes * shape_.width};
    const auto period = static_cast<int>(group_.period[2]);
    const bool straddles =
        period != 0 && ((covered.begin < 0 && !is_aligned(0)) || (covered.end > period && !is_aligned(period)));
    return !straddles && is_aligned(tile.owned[2].begin) && is_aligned(tile.owned[2].end);
  }

  /// The quick and edge forms assume that each stage is either active in every slice or in none. This marks as careful
  /// the iterations in which that is false.
  void note_box(int op, const Box<3>& cells, bool at_edge) {
    const auto note = [&](const Box<3>& slices) {
      const Range range = kernel_range(schedule_, slices, 0);
      careful_.push_back({range.begin + schedule_.op_lags[op], range.end + schedule_.op_lags[op]});
    };
    const Box<3>& box = quick_boxes_.at(schedule_.pipeline.ops[op].node);
    if (schedule_.forms[op] > (at_edge ? Form::edge : Form::quick)) {
      for (const Index<3>& shift : images_meeting(box, cells, group_.period)) note(box.shifted(shift) & cells);
    } else if (box.empty()) {
      note(cells);
    } else {
      for_each_box_outside(cells, cells.with(axis_, box.begin[axis_], box.end[axis_]), note);
    }
  }

  void add_visits(int op, const Box<3>& cells, const GpuTile& tile) {
    for (const PlacedPoint& point : in_slices(points_.at(schedule_.pipeline.ops[op].node), cells, axis_)) {
      if (!cells.contains(point.cell)) continue;
      const int iteration = static_cast<int>(point.cell[axis_]) + schedule_.op_lags[op];
      const int row = static_cast<int>(point.cell[rows_]) - tile.first_row;
      const int cell = static_cast<int>(point.cell[2]) - tile.first_cell;
      tiles_.visits.push_back({(iteration - tile.iterations.begin) * static_cast<int>(schedule_.reads.size()) + op,
                               row / shape_.rows * shape_.lanes + cell / shape_.width,
                               row % shape_.rows * shape_.width + cell % shape_.width, point.number});
      careful_.push_back({iteration, iteration + 1});
    }
  }

  /// Turns `careful_` into the tile's stretches. The quick part of each is a multiple of the unroll factor.
  void add_stretches(Range iterations) {
    careful_.push_back({iterations.end, iterations.end});
    std::ranges::sort(careful_, {}, &Range::begin);
    const std::size_t first = tiles_.stretches.size();
    int done = iterations.begin;
    for (const Range& range : careful_) {
      const int quick = (std::clamp(range.begin, done, iterations.end) - done) / shape_.unroll * shape_.unroll;
      if (quick > 0 || tiles_.stretches.size() == first) tiles_.stretches.push_back({done + quick});
      done = std::clamp(range.end, done, iterations.end);
      tiles_.stretches.back().end = done = std::min(done + odd_part(done), iterations.end);
    }
  }

  /// 1 if the index is odd and the quick and edge forms must start at even indices; otherwise 0.
  [[nodiscard]] int odd_part(int index) const { return shape_.knows_parity ? index & 1 : 0; }

  const StepGraph& graph_;
  const Group& group_;
  const GpuSchedule& schedule_;
  const GpuShape& shape_;
  GpuWork work_;
  int axis_;
  int rows_;
  Box<3> in_block_;
  std::map<int, Box<3>> quick_boxes_;  ///< by node, as is `points_`
  std::map<int, std::vector<PlacedPoint>> points_;
  std::vector<Range> careful_;  ///< iterations of the tile that is being added
  std::map<std::tuple<int, bool, bool>, int> stretches_by_slices_;
  GpuTiles tiles_;
};

}  // namespace

GpuTiles plan_gpu_tiles(const StepGraph& graph, const Group& group, const GpuSchedule& schedule, const GpuShape& shape,
                        const GpuWork& work) {
  return Tiler(graph, group, schedule, shape, work).cut();
}

Range kernel_range(const GpuSchedule& schedule, const Box<3>& box, int axis) {
  const int own = axis == 0 ? schedule.axis : axis == 1 ? schedule.row_axis() : 2;
  return {static_cast<int>(box.begin[own]), static_cast<int>(box.end[own])};
}

}  // namespace yoke::detail
