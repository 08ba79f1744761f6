// Chooses among a stage's GPU kernels, and fits their tiles to the device.

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/stencil/detail/program.hpp>

#include "stencil/sweeper.hpp"

namespace yoke::detail {
namespace {

/// The first cell of the lane that holds `x`.
std::int64_t lane_start(const SweepArgs& args, std::int64_t x) {
  return x - (x - args.stored.begin[2]) % row_alignment_cells;
}

template <class Tiling>
struct Launch {
  GpuKernel kernel;
  Tiling tiling{};
  unsigned blocks = 0;
  std::ptrdiff_t items = 0;
};

/// A block of a reducing kernel takes several tiles and leaves one partial. Multiprocessors differ in bandwidth, so
/// many blocks balance them better, but need more memory: that is worth it only where the kernel does the bulk of the
/// work.
enum class Blocks { one_a_tile, many, few };

Launch<PlainTiling> fit_plain(const PlainKernel& plain, const SweeperSetup& setup, Blocks blocks) {
  const SweepArgs& args = setup.geometry;
  Launch<PlainTiling> launch{plain.kernel, {.origin = args.work.begin, .together = 1}};
  PlainTiling& tiling = launch.tiling;
  tiling.origin[2] = lane_start(args, args.work.begin[2]);
  for (int axis = 0; axis < 3; ++axis) {
    tiling.tiles[axis] = ceil_div(args.work.end[axis] - tiling.origin[axis], plain.tile[axis]);
  }

  std::int64_t plane_bytes = 0;
  for (const OperandInfo& operand : setup.stage.kernels->operands) {
    if (is_field(operand.role)) plane_bytes += operand.bytes * args.stride_z;
  }
  if (plane_bytes > 16 << 20) {  // a plane would leave the cache before the next one reads it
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

/// The strips whose loop needs no test of a column. In 3D the tests are always made, so all strips are alike.
void find_steady_strips(FusedTiling& tiling, const FusedKernel& fused, const SweepArgs& args, int dimensions) {
  const auto steady = [&](int strip) {
    const std::int64_t left = tiling.origin_x + std::int64_t{strip} * fused.owned_x;
    const std::int64_t right = left + fused.owned_x;
    return dimensions == 3 || (left >= args.work.begin[2] && right <= args.work.end[2] &&
                               left - fused.rim_x >= std::max(args.box.begin[2], args.stored.begin[2] + 2) &&
                               right + fused.rim_x <= std::min(args.box.end[2], args.stored.end[2] - 2));
  };
  while (tiling.steady_begin < tiling.strips && !steady(tiling.steady_begin)) ++tiling.steady_begin;
  tiling.steady_end = tiling.steady_begin;
  while (tiling.steady_end < tiling.strips && steady(tiling.steady_end)) ++tiling.steady_end;
}

/// More chunks fill the device more evenly, but each must warm up. This takes the count with the least modelled time,
/// or, given a `fill`, the most whose tiles take no more than that percentage of the device.
Launch<FusedTiling> fit_fused(const FusedKernel& fused, const Device& device, const SweepArgs& args, int dimensions,
                              int radius, int fill) {
  constexpr double edge_slowdown = 2.4;  // of the loop that tests every cell
  constexpr int most_waves = 8;
  FusedTiling tiling{.origin_x = static_cast<int>(lane_start(args, args.work.begin[2]))};
  tiling.strips = static_cast<int>(ceil_div<std::int64_t>(args.work.end[2] - tiling.origin_x, fused.owned_x));
  tiling.bands = dimensions == 3 ? static_cast<int>(ceil_div<std::int64_t>(args.work.extent(1), fused.owned_y)) : 1;
  find_steady_strips(tiling, fused, args, dimensions);
  const std::int64_t steady_strips = tiling.steady_end - tiling.steady_begin;
  const std::int64_t edge_strips = tiling.strips - steady_strips;

  const std::int64_t slots = std::int64_t{resident_blocks(device, fused.kernel)} * fused.tiles_per_block;
  const int periods = static_cast<int>(ceil_div<std::int64_t>(args.work.extent(3 - dimensions), fused.period));
  const double warm_up = ceil_div(2 * fused.depth * radius, fused.period) + 1;
  const auto time_of = [&](int chunks) { return ceil_div(periods, chunks) + warm_up; };

  Launch<FusedTiling> best{fused.kernel};
  double least_time = std::numeric_limits<double>::infinity();
  for (tiling.chunks = 1; tiling.chunks <= periods; ++tiling.chunks) {
    const double edge_periods = std::max(time_of(tiling.chunks) / edge_slowdown - warm_up, 1.0);
    tiling.edge_chunks = ceil_div(periods, static_cast<int>(edge_periods));
    const std::int64_t tiles = tiling.bands * (steady_strips * tiling.chunks + edge_strips * tiling.edge_chunks);
    const std::int64_t waves = ceil_div(tiles, slots);
    if ((fill > 0 ? 100 * tiles > fill * slots : waves > most_waves) && tiling.chunks > 1) break;
    const double time =
        static_cast<double>(waves) *
        std::max(time_of(tiling.chunks), edge_strips > 0 ? edge_slowdown * time_of(tiling.edge_chunks) : 0);
    if (time < least_time || fill > 0) {
      least_time = time;
      best.tiling = tiling;
      best.blocks = ceil_div<std::int64_t>(tiles, fused.tiles_per_block);
    }
  }
  best.items = std::ptrdiff_t{best.blocks} * (fused.kernel.block[0] / 32);
  return best;
}

/// Those whose shared memory and registers the device has, the deepest first.
std::vector<FusedKernel> usable_fused(const StageKernels& kernels, const Device& device) {
  if (kernels.plain.kernel.function == nullptr) {
    throw Unavailable(
        fmt::format("a stage was compiled without nvcc, so it cannot run on {}; compile its file as CUDA, or "
                    "choose the cpu",
                    device.label()));
  }
  std::vector<FusedKernel> usable = kernels.fused;
  std::erase_if(usable, [&](const FusedKernel& fused) { return resident_blocks(device, fused.kernel) == 0; });
  return usable;
}

class GpuSweeper final : public Sweeper {
 public:
  explicit GpuSweeper(const SweeperSetup& setup) : kernels_(setup.stage.kernels) {
    const bool reduces = kernels_->total.function != nullptr;
    for (const FusedKernel& fused : usable_fused(*kernels_, setup.device)) {
      if (setup.geometry.sweeps == 1) break;
      if (fused.depth >= setup.geometry.sweeps) fused_.clear();  // no pass needs a deeper one
      fused_.emplace_back(fused.depth, fit_fused(fused, setup.device, setup.geometry, setup.dimensions,
                                                 largest_radius(kernels_->operands), setup.tile));
    }
    plain_ = fit_plain(kernels_->plain, setup,
                       !reduces         ? Blocks::one_a_tile
                       : fused_.empty() ? Blocks::many
                                        : Blocks::few);
    if (reduces) exact_ = fit_plain(kernels_->exact, setup, Blocks::few);
  }

  [[nodiscard]] std::ptrdiff_t items() const override {
    std::ptrdiff_t most = std::max(plain_.items, exact_.items);
    for (const auto& fused : fused_) most = std::max(most, fused.second.items);
    return most;
  }

  void sweep(const Stream& stream, const SweepArgs& args) const override {
    if (args.sweeps == 1) return start(args.exact != nullptr ? exact_ : plain_, stream, args);
    const auto deep_enough = [&](const auto& fused) { return fused.first >= args.sweeps; };
    start(std::ranges::find_if(fused_ | std::views::reverse, deep_enough)->second, stream, args);
  }

 private:
  template <class Tiling>
  void start(const Launch<Tiling>& how, const Stream& stream, const SweepArgs& args) const {
    std::array<void*, 3> arguments{kernels_->functor.get(), const_cast<SweepArgs*>(&args),
                                   const_cast<Tiling*>(&how.tiling)};
    launch(stream, how.kernel, {how.blocks, 1, 1}, arguments);
  }

  std::shared_ptr<StageKernels> kernels_;
  Launch<PlainTiling> plain_;
  Launch<PlainTiling> exact_;
  std::vector<std::pair<int, Launch<FusedTiling>>> fused_;  ///< by depth, the deepest first
};

}  // namespace

const SweeperKind& gpu_sweepers() {
  static constexpr SweeperKind kind{
      .depths = [](const StageKernels& kernels, const Device& device, int dimensions) -> Depths {
        const std::vector<FusedKernel> fused = usable_fused(kernels, device);
        if (fused.empty()) return {};
        // A kernel can do fewer sweeps than it was compiled for, but slowly, so only the shallowest is asked to.
        Depths depths{Depths::all_up_to(fused.back().depth), fused.front().depth};
        if (dimensions == 3 && depths.best < 3) depths.best = 1;  // the rim then costs more than fusing saves
        for (const FusedKernel& kernel : fused) depths.good |= std::uint64_t{1} << kernel.depth;
        return depths;
      },
      .make = [](const SweeperSetup& setup) -> std::unique_ptr<Sweeper> { return std::make_unique<GpuSweeper>(setup); },
      .total =
          [](const StageKernels& kernels, const Stream& stream, const TotalArgs& args) {
            TotalArgs copy = args;
            std::array<void*, 4> arguments{&copy.ring, &copy.items, &copy.ops, &copy.totals};
            launch(stream, kernels.total, {static_cast<unsigned>(args.count), 1, 1}, arguments);
          }};
  return kind;
}

}  // namespace yoke::detail
