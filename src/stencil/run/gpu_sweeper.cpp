// Chooses among a stage's GPU kernels, and launches them.

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/memory.hpp>

#include "runtime/backend.hpp"
#include "stencil/compile/lift.hpp"
#include "stencil/generated/gpu_kernels.hpp"
#include "stencil/run/gpu_tiling.hpp"

namespace yoke::detail {
namespace {

const Footprint& footprint_of(const StageKernels& stage, const Device& device) {
  return lift_stage(stage, gpu_traits(device).architecture).footprint;
}

Depths gpu_depths(const StageKernels& stage, const Wiring& wiring, const Device& device, int /*dimensions*/) {
  const GpuKernels& kernels = gpu_kernels_of(stage, device);
  if (kernels.plain.kernel.function == nullptr) {
    throw Unavailable(
        fmt::format("a stage was compiled without {}, so it cannot run on {}; give its file to yoke_kernel_sources, or "
                    "choose the cpu",
                    device.info().kernel_compiler, device.label()));
  }
  // The fused kernels call the functor on arbitrary values in their rims, so it must terminate on any input.
  if (wiring != kernels.fused_wiring || footprint_of(stage, device).may_not_end) return {};
  if (const PlaneKernel& planes = kernels.fused_planes;
      planes.depth > 0 && resident_blocks(device, planes.kernel) > 0) {
    // Fusing is not the default below three sweeps, where the rim costs more than it saves, nor for a functor that sees
    // its index, where testing each cell does.
    return {planes.depth, planes.depth < 3 || stage.operands.sees_index() ? 1 : planes.depth};
  }
  const int links = kernels.fused_rows.empty() ? 0 : most_links(kernels.fused_rows.back(), device);
  if (links == 0) return {};
  const RowKernel& rows = kernels.fused_rows.back();
  const int usual_links = kernels.fused_rows.size() > 1 ? 6 : 4;  // a narrow block pays more for its rim
  return {links * rows.depth, std::min(links, usual_links) * rows.depth};
}

class GpuSweeper final : public Sweeper {
 public:
  explicit GpuSweeper(const SweeperSetup& setup) : kernels_(setup.kernels), twin_distance_(setup.twin_distance) {
    const GpuKernels& gpu = gpu_kernels_of(*kernels_, setup.device);
    const bool by_cell =
        gpu.plain_by_cell.kernel.function != nullptr && footprint_of(*kernels_, setup.device).may_not_end;
    const int depth = setup.geometry.sweeps;
    const bool reduces = gpu.total.function != nullptr;
    plain_ = fit_plain(by_cell ? gpu.plain_by_cell : gpu.plain, setup,
                       !reduces     ? Blocks::one_a_tile
                       : depth == 1 ? Blocks::many
                                    : Blocks::few);
    if (reduces) exact_ = fit_plain(by_cell ? gpu.exact_by_cell : gpu.exact, setup, Blocks::few);
    if (depth > 1 && setup.dimensions == 3) {
      planes_ = fit_planes(setup);
      planes_left_ = Buffer(setup.device, planes_.blocks * sizeof(int));
      planes_.tiling.planes_left = planes_left_.data<int>();
      const Stream stream(setup.device);
      fill_bytes(planes_left_.data(), std::byte{0}, planes_left_.size_bytes(), stream);
      stream.sync();
    }
    for (int sweeps = 2; sweeps <= depth && setup.dimensions == 2; ++sweeps) rows_.push_back(fit_rows(setup, sweeps));
  }

  [[nodiscard]] std::ptrdiff_t items() const override {
    std::ptrdiff_t most = std::max({plain_.items, exact_.items, planes_.items});
    for (const Launch<RowTiling>& rows : rows_) most = std::max(most, rows.items);
    return most * boxes();
  }

  void sweep(const Stream& stream, const SweepArgs& args, std::vector<MemoryAccess> /*others*/) const override {
    if (args.sweeps == 1) return sweep_once(args.exact ? exact_ : plain_, stream, args);
    if (rows_.empty()) return start(planes_, stream, args);
    start(rows_[args.sweeps - 2], stream, args, boxes());
  }

 private:
  [[nodiscard]] unsigned boxes() const { return twin_distance_ == 0 ? 1 : 2; }

  void sweep_once(const Launch<PlainTiling>& how, const Stream& stream, const SweepArgs& args) const {
    start(how, stream, args);
    if (twin_distance_ != 0) sweep_twin_once(how, stream, args);
  }

  void sweep_twin_once(Launch<PlainTiling> how, const Stream& stream, SweepArgs args) const {
    how.tiling.origin[1] += twin_distance_;
    args.work = args.work.shifted({0, twin_distance_, 0});
    if (args.partials != nullptr) args.partials += how.items;
    start(how, stream, args);
  }

  template <class Tiling>
  void start(const Launch<Tiling>& how, const Stream& stream, const SweepArgs& args, unsigned grid_rows = 1) const {
    std::array<void*, 3> arguments{kernels_->functor.get(), const_cast<SweepArgs*>(&args),
                                   const_cast<Tiling*>(&how.tiling)};
    launch(stream, how.kernel, {how.blocks, grid_rows, 1}, arguments);
  }

  std::shared_ptr<const StageKernels> kernels_;
  int twin_distance_;
  Launch<PlainTiling> plain_;
  Launch<PlainTiling> exact_;
  Launch<PlaneTiling> planes_;
  Buffer planes_left_;
  std::vector<Launch<RowTiling>> rows_;  ///< for two sweeps, three, and so on
};

}  // namespace

const SweeperKind& gpu_sweepers() {
  static constexpr SweeperKind kind{
      .depths = gpu_depths,
      .make = [](const SweeperSetup& setup) -> std::unique_ptr<Sweeper> { return std::make_unique<GpuSweeper>(setup); },
      .total =
          [](const StageKernels& kernels, const Stream& stream, const TotalArgs& args) {
            TotalArgs copy = args;
            std::array<void*, 4> arguments{&copy.ring, &copy.items, &copy.ops, &copy.totals};
            launch(stream, gpu_kernels_of(kernels, stream.device()).total, {static_cast<unsigned>(args.count), 1, 1},
                   arguments);
          },
      .require_points =
          [](const PointAction& action, const Device& device) {
            if (action.gpu.function == nullptr) refuse_host_only(device, "inject or sample");
          },
      .visit_points =
          [](const PointAction& action, const Stream& stream, const PointArgs& args,
             const std::vector<MemoryAccess>& /*accesses*/) {
            std::array<void*, 1> arguments{const_cast<PointArgs*>(&args)};
            launch(stream, action.gpu, {ceil_div(static_cast<unsigned>(args.count), action.gpu.block[0]), 1, 1},
                   arguments);
          },
      .batch_cells_log2 = 33,
      .fused_batch_cells_log2 = 36,
      .interior_waits_for_edges = true,
      .takes_twins = true};
  return kind;
}

}  // namespace yoke::detail
