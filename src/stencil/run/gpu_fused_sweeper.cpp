// Launches a kernel that was compiled for a fused pass.

#include <cstring>

#include <yoke/runtime/copy.hpp>

#include "stencil/plan/argument_slots.hpp"
#include "stencil/plan/gpu_tiles.hpp"
#include "stencil/run/fused_sweeper.hpp"

namespace yoke::detail {
namespace {

class GpuFusedSweeper final : public FusedSweeper {
 public:
  GpuFusedSweeper(const FusedSetup& setup, std::shared_ptr<const FusedKernel> kernel)
      : step_(setup.step),
        group_(setup.pass.group),
        slots_(step_.graph, group_, setup.plan.footprints),
        kernel_(std::move(kernel)),
        warps_(setup.pass.shape.warps) {
    const StepGraph& graph = step_.graph;
    const GpuSchedule schedule = schedule_on_gpu(graph, group_, setup.plan.footprints);
    const bool has_periodic_rows = std::ranges::any_of(
        setup.plan.splits, [](const Decomposition& split) { return split.domain.is(2, Boundary::Kind::periodic); });
    const GpuTiles tiles =
        plan_gpu_tiles(graph, group_, schedule, setup.pass.shape,
                       {setup.work, setup.part.stored, kernel_->resident_blocks(), setup.tile, has_periodic_rows});
    blocks_ = static_cast<unsigned>(tiles.tiles.size());
    const Stream stream(setup.device);
    fixed_.tiles = upload(tiles.tiles, stream);
    fixed_.stretches = upload(tiles.stretches, stream);
    fixed_.visits = upload(tiles.visits, stream);
    stream.sync();

    fixed_.slice_stride = schedule.axis == 0 ? setup.part.stride_z() : setup.part.stride_y();
    fixed_.row_stride = static_cast<int>(setup.part.stride_y());
    for (int axis = 0; axis < 3; ++axis) {
      fixed_.stored[axis] = kernel_range(schedule, setup.part.stored, axis);
      fixed_.size[axis] = kernel_range(schedule, graph.grids[group_.grid].domain.cells(), axis).end;
      for (std::size_t node = 0; node < group_.nodes.size(); ++node) {
        if (const auto* stage = std::get_if<node::Stage>(&group_.nodes[node]))
          fixed_.nodes[node].box[axis] = kernel_range(schedule, graph.stages[stage->stage].box, axis);
      }
    }
  }

  [[nodiscard]] std::ptrdiff_t items() const override { return std::ptrdiff_t{blocks_} * warps_; }

  void sweep(const Stream& stream, const FusedArgs& fused) const override {
    PipelineArgs args = fixed_;
    args.skip = fused.skip;
    args.skipped_turns = group_.depth - fused.turns;
    args.step = fused.step - (group_.counts_steps ? args.skipped_turns : 0);
    for (const auto& [field, slot] : slots_.fields) {
      // The kernel skips its first turns but still applies their swaps, so the buffers are permuted to match.
      const int origin = holder_after(group_, field, args.skipped_turns);
      args.sources[slot] = fused.sources[origin];
      args.destinations[slot] = fused.destinations[origin];
    }
    for (const auto& [input, slot] : slots_.inputs)
      args.inputs[slot] = fused.stages.at(input.first).operands[input.second];
    for (std::size_t number = 0; number < group_.nodes.size(); ++number) {
      NodeArgs& node = args.nodes[number];
      if (const auto* visit = std::get_if<node::Points>(&group_.nodes[number])) {
        node.values = fused.point_values.at(visit->points);
        node.items = std::ssize(step_.graph.points[visit->points].cells);
      } else if (const auto* stage = std::get_if<node::Stage>(&group_.nodes[number])) {
        const SweepArgs& own = fused.stages.at(stage->stage);
        node.values = own.partials;
        node.items = own.items;
        node.stray = own.stray;
        const StageKernels& kernels = *step_.stages[stage->stage].kernels;
        std::byte* const constants = args.constants + slots_.constants.at(stage->stage);
        std::memcpy(constants, kernels.functor.get(), kernels.gpu.probe.functor_bytes);
        std::memcpy(constants + round_up(kernels.gpu.probe.functor_bytes, 16), own.parameters.bytes,
                    kernels.operands.parameter_offset());
      }
    }
    kernel_->launch(stream, blocks_, args);
  }

 private:
  template <class T>
  const T* upload(const std::vector<T>& table, const Stream& stream) {
    const Buffer& buffer = tables_.emplace_back(stream.device(), table.size() * sizeof(T));
    copy(buffer.data(), table.data(), buffer.size_bytes(), stream);
    return buffer.data<T>();
  }

  const BoundStep& step_;
  Group group_;
  ArgumentSlots slots_;
  std::shared_ptr<const FusedKernel> kernel_;
  int warps_;
  unsigned blocks_ = 0;
  std::vector<Buffer> tables_;
  PipelineArgs fixed_{};
};

}  // namespace

std::unique_ptr<FusedSweeper> make_gpu_fused_sweeper(const FusedSetup& setup,
                                                     std::shared_ptr<const FusedKernel> kernel) {
  return std::make_unique<GpuFusedSweeper>(setup, std::move(kernel));
}

}  // namespace yoke::detail
