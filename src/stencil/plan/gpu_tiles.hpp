#pragma once

// Cuts a fused kernel's work into tiles. For each tile it lists the iterations that need the careful form, and the
// sources and receivers that the tile meets. The kernel only follows these tables.

#include "stencil/compile/device/pipeline_args.hpp"
#include "stencil/plan/gpu_schedule.hpp"

namespace yoke::detail {

struct GpuTiles {
  std::vector<GpuTile> tiles;
  std::vector<Stretch> stretches;
  std::vector<Visit> visits;
};

struct GpuWork {
  Box<3> cells;
  Box<3> stored;
  int resident_blocks = 1;
  int tile = 0;                    ///< as in StepOptions
  bool has_periodic_rows = false;  ///< in any field of the plan
};

GpuTiles plan_gpu_tiles(const StepGraph& graph, const Group& group, const GpuSchedule& schedule, const GpuShape& shape,
                        const GpuWork& work);

/// One axis of a box, where `axis` is in the kernel's order.
Range kernel_range(const GpuSchedule& schedule, const Box<3>& box, int axis);

}  // namespace yoke::detail
