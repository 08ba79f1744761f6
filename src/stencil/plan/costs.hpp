#pragma once

// Cost models for one turn of a group of stages, fused and unfused. They are rough, but they choose a depth and a
// kernel shape without running anything, so every rank makes the same choice.

#include <optional>

#include <yoke/runtime/detail/gpu_traits.hpp>

#include "stencil/plan/gpu_schedule.hpp"

namespace yoke::detail {

/// Here and below, times are for one turn on one device, which owns `part`.
struct FusedCost {
  double seconds = 0;
  GpuShape shape;
  double least_gain = 1.2;  ///< the modelled speed-up needed to fuse; a smaller one may really be a loss
};

/// Returns nothing if recomputing the rim would slow a compute-bound functor by more than a few percent, or if the
/// buffers fit in no cache.
std::optional<double> fused_seconds_on_host(const StepGraph& graph, const Group& group, const Box<3>& part,
                                            int threads);
double plain_seconds_on_host(const StepGraph& graph, const Group& group, const Box<3>& part, int threads);

/// The cost with the best shape. Returns nothing if no shape fits the GPU's registers and shared memory.
std::optional<FusedCost> fused_cost_on_gpu(const StepGraph& graph, const Group& group, const Box<3>& part,
                                           const std::vector<Footprint>& footprints, const GpuTraits& gpu);
double plain_seconds_on_gpu(const StepGraph& graph, const Group& group, const Box<3>& part,
                            const std::vector<Footprint>& footprints, const GpuTraits& gpu);

/// How many times longer an iteration takes in the other forms than in the quick one.
inline constexpr double edge_slowdown = 1.45;
inline constexpr double careful_slowdown = 2.6;

/// The number of slices that an inner tile and an edge tile own, and the modelled time of the whole launch, in quick
/// iterations.
struct TileLengths {
  std::int64_t inner = 1;
  std::int64_t edge = 1;
  double iterations = 0;
};
struct TileColumns {
  std::int64_t slices;
  std::int64_t inner;
  std::int64_t edge;
};
/// The fastest tile lengths for a GPU that runs `resident` blocks at once.
TileLengths tile_lengths(const GpuSchedule& schedule, const TileColumns& columns, std::int64_t resident);

/// The bytes that a stage reads and writes in an unfused pass.
double plain_bytes(const StageNode& stage, const Box<3>& part);

}  // namespace yoke::detail
