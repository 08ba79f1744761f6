#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>
#include <vector>

#include <yoke/core/size.hpp>

#include "stencil/generated/gpu_kernels.hpp"
#include "stencil/run/gpu_tiling.hpp"

namespace yoke::detail {
namespace {

/// The first cell of the lane that holds `x`.
std::int64_t lane_start(const SweepArgs& args, std::int64_t x) {
  return x - (x - args.stored.begin[2]) % row_alignment_cells;
}

/// The cells from one column of warps to the next.
int column_cells(const RowKernel& rows) { return warp_lanes * rows.width - 2 * quad_cells; }

Launch<RowTiling> block_of(const RowKernel& rows, int links, int columns) {
  constexpr int alignment = 16;
  // With one mover in each of two columns, only two of the four warp schedulers would do the moving, and every barrier
  // would wait for them. So a block that has its multiprocessor to itself gives loading and storing a warp each.
  const bool is_alone = 2 * (links + 1) * columns > rows.warps;
  const int movers = columns == 2 && is_alone && (links + 2) * columns <= rows.warps ? 2 : 1;
  const int threads = (links + movers) * columns * warp_lanes;
  const int lanes = (columns * column_cells(rows) + 2 * quad_cells) / rows.width;
  const RowTiling tiling{.links = links,
                         .columns = columns,
                         .movers = movers,
                         .buffers_offset = round_up(links * columns * warp_lanes * rows.widened_bytes, alignment),
                         .buffer_bytes = round_up(lanes * rows.record_bytes, alignment)};
  const std::size_t bytes = tiling.buffers_offset + (RowTiling::first_buffers + 2 * links) * tiling.buffer_bytes;
  return {{rows.function, {static_cast<unsigned>(threads), 1, 1}, bytes}, tiling};
}

/// Cuts the work into strips, and sets the cost of each kind. The costs are percentages, as measured on an H100.
void lay_strips(RowTiling& tiling, const RowKernel& rows, const SweeperSetup& setup, int sweeps) {
  const SweepArgs& args = setup.geometry;
  const int radius = setup.kernels->operands.radius();
  tiling.twin_distance = setup.twin_distance;
  tiling.origin_x = static_cast<int>(lane_start(args, args.work.begin[2]));
  tiling.rim_x = round_up(sweeps * radius, quad_cells);
  tiling.owned_x = tiling.columns * column_cells(rows) + 2 * quad_cells - 2 * tiling.rim_x;
  tiling.iterations = static_cast<int>(ceil_div<std::int64_t>(args.work.extent(1), rows.unroll));

  // A warp needs all the tests where it must count only some of a quad's cells.
  const auto splits_quad = [&](std::int64_t x) {
    return setup.kernels->operands.count(Role::reduction) > 0 && (x - tiling.origin_x) % quad_cells != 0 &&
           x > args.box.begin[2] && x < args.box.end[2];
  };
  const bool ragged = splits_quad(args.work.begin[2]) || splits_quad(args.work.end[2]);
  const Box<3>& untested = ragged ? args.work : args.box;
  const auto steady = [&](int strip) {
    const std::int64_t left = tiling.origin_x + std::int64_t{strip} * tiling.owned_x - tiling.rim_x;
    return left >= untested.begin[2] && left + tiling.owned_x + 2 * tiling.rim_x <= untested.end[2];
  };
  const auto strips = static_cast<int>(ceil_div<std::int64_t>(args.work.end[2] - tiling.origin_x, tiling.owned_x));
  while (tiling.steady_begin < strips && !steady(tiling.steady_begin)) ++tiling.steady_begin;
  while (tiling.steady_begin + tiling.steady_strips < strips && steady(tiling.steady_begin + tiling.steady_strips))
    ++tiling.steady_strips;
  tiling.edge_strips = strips - tiling.steady_strips;

  const int tested_column = ragged ? 200 : rows.width > quad_cells ? 45 : 30;
  tiling.steady_cost = 100;
  tiling.edge_cost = tiling.steady_cost + tested_column / tiling.columns;
  tiling.start_cost =
      tiling.steady_cost * (ceil_div(2 * tiling.links * rows.depth * radius, rows.unroll) + tiling.links);
}

/// Shares the strips among `together` blocks on each multiprocessor, and returns the modelled time.
double share_strips(Launch<RowTiling>& launch, const RowKernel& rows, int together, int processors) {
  constexpr int schedulers = 4;
  constexpr int barrier_cells = 14;  // what an iteration loses to latency, as cells that a thread could have swept
  RowTiling& tiling = launch.tiling;
  const std::int64_t length = tiling.edge_strips * tiling.strip_length(tiling.edge_cost) +
                              tiling.steady_strips * tiling.strip_length(tiling.steady_cost);
  const int slots = std::max(together * processors / (tiling.twin_distance == 0 ? 1 : 2), 1);
  tiling.share = ceil_div<std::int64_t>(length, slots);
  launch.blocks = ceil_div(length, tiling.share);
  launch.items = std::ptrdiff_t{launch.blocks} * tiling.columns;
  const int warps = ceil_div(together * tiling.links * tiling.columns, schedulers);
  return static_cast<double>(tiling.share + tiling.start_cost) * (warps * rows.unroll * rows.width + barrier_cells);
}

}  // namespace

Launch<PlainTiling> fit_plain(const PlainKernel& plain, const SweeperSetup& setup, Blocks blocks) {
  const SweepArgs& args = setup.geometry;
  Launch<PlainTiling> launch{plain.kernel, {.origin = args.work.begin, .together = 1}};
  PlainTiling& tiling = launch.tiling;
  tiling.origin[2] = lane_start(args, args.work.begin[2]);
  for (int axis = 0; axis < 3; ++axis) {
    tiling.tiles[axis] = ceil_div(args.work.end[axis] - tiling.origin[axis], plain.tile[axis]);
  }

  std::int64_t plane_bytes = 0;
  for (const OperandInfo& operand : setup.kernels->operands) {
    if (is_field(operand.role)) plane_bytes += operand.bytes * args.stride_z;
  }
  if (plane_bytes > 16 << 20) {
    // A plane would leave the cache before the next one reads it, so run several tiles along z at the same time.
    const unsigned groups = ceil_div<std::int64_t>(tiling.tiles[0], ceil_div<std::int64_t>(16, plain.tile[0]));
    tiling.together = ceil_div(tiling.tiles[0], groups);
    tiling.tiles[0] = round_up(tiling.tiles[0], tiling.together);
  }

  const std::int64_t tiles = std::int64_t{tiling.tiles[0]} * tiling.tiles[1] * tiling.tiles[2];
  const std::int64_t few = 4 * std::int64_t{resident_blocks(setup.device, plain.kernel)};
  const std::int64_t most = blocks == Blocks::few ? few : std::max(few, std::min<std::int64_t>(tiles / 4, 16384));
  launch.blocks = blocks == Blocks::one_a_tile ? tiles : ceil_div(tiles, ceil_div(tiles, most));
  launch.items = launch.blocks;
  return launch;
}

int most_links(const RowKernel& rows, const Device& device) {
  constexpr int longest = 8;  // beyond this, the rim and the warm-up cost more than the traffic saved
  int links = std::min(rows.warps - 1, longest);
  while (links > 0 && resident_blocks(device, block_of(rows, links, 1).kernel) == 0) --links;
  return links;
}

/// Wider blocks recompute less rim, but each has fewer rows over which to spread its warm-up. This chooses the kernel,
/// the block width and the number of blocks per multiprocessor with the least modelled time. `setup.tile`, if given,
/// scales that width.
Launch<RowTiling> fit_rows(const SweeperSetup& setup, int sweeps) {
  struct Option {
    Launch<RowTiling> launch;
    double time;
    int cells;  ///< the block's width
  };
  std::vector<Option> options;
  const int processors = setup.device.info().processors;
  for (const RowKernel& rows : gpu_kernels_of(*setup.kernels, setup.device).fused_rows) {
    const int links = ceil_div(sweeps, rows.depth);
    for (int columns = 1; (links + 1) * columns <= rows.warps; ++columns) {
      Launch<RowTiling> launch = block_of(rows, links, columns);
      lay_strips(launch.tiling, rows, setup, sweeps);
      for (int together = resident_blocks(setup.device, launch.kernel) / processors; together > 0; --together) {
        const double time = share_strips(launch, rows, together, processors);
        options.push_back({launch, time, columns * rows.width});
      }
    }
  }
  const Option& fastest = *std::ranges::min_element(options, {}, &Option::time);
  if (setup.tile == 0) return fastest.launch;
  return std::ranges::min(options, {},
                          [&](const Option& option) {
                            return std::pair(std::abs(100 * option.cells - setup.tile * fastest.cells), option.time);
                          })
      .launch;
}

/// More chunks fill the device more evenly, but each must warm up. This chooses the number with the least modelled
/// time. If `setup.tile` is given, it chooses the most chunks whose blocks fill no more than that percentage of the
/// device.
Launch<PlaneTiling> fit_planes(const SweeperSetup& setup) {
  constexpr int most_waves = 8;
  const PlaneKernel& planes = gpu_kernels_of(*setup.kernels, setup.device).fused_planes;
  const SweepArgs& args = setup.geometry;
  PlaneTiling tiling{.origin_x = static_cast<int>(lane_start(args, args.work.begin[2]))};
  tiling.strips = static_cast<int>(ceil_div<std::int64_t>(args.work.end[2] - tiling.origin_x, planes.owned_x));
  tiling.bands = static_cast<int>(ceil_div<std::int64_t>(args.work.extent(1), planes.owned_y));
  const std::int64_t slots = resident_blocks(setup.device, planes.kernel);
  const int iterations = static_cast<int>(ceil_div<std::int64_t>(args.work.extent(0), planes.unroll));
  const int warm_up = ceil_div(2 * planes.depth, planes.unroll) + 1;

  Launch<PlaneTiling> best{planes.kernel};
  std::int64_t least_time = std::numeric_limits<std::int64_t>::max();
  for (tiling.chunks = 1; tiling.chunks <= iterations; ++tiling.chunks) {
    const std::int64_t blocks = std::int64_t{tiling.bands} * tiling.strips * tiling.chunks;
    const std::int64_t waves = ceil_div(blocks, slots);
    if ((setup.tile > 0 ? 100 * blocks > setup.tile * slots : waves > most_waves) && tiling.chunks > 1) break;
    const std::int64_t time = waves * (ceil_div(iterations, tiling.chunks) + warm_up);
    if (time < least_time || setup.tile > 0) {
      least_time = time;
      best.tiling = tiling;
      best.blocks = blocks;
    }
  }
  best.items = std::ptrdiff_t{best.blocks} * (planes.kernel.block[0] / warp_lanes);
  return best;
}

}  // namespace yoke::detail
