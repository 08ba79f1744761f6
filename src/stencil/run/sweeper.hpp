#pragma once

#include <memory>

#include <yoke/stencil/action.hpp>

#include "stencil/plan/pass_plan.hpp"

namespace yoke::detail {

/// Runs a stage's kernels over one box of one device.
class Sweeper {
 public:
  virtual ~Sweeper() = default;

  /// The most partials that it writes for one sweep and reduction.
  [[nodiscard]] virtual std::ptrdiff_t items() const = 0;
  /// `args` has the geometry that this sweeper was made for. `others` is what it reads besides its own grid's fields.
  virtual void sweep(const Stream& stream, const SweepArgs& args, std::vector<MemoryAccess> others) const = 0;
};

/// Asks for the total of each of `count` rows of partials. The partials are reset to the identity.
struct TotalArgs {
  Partial* ring;
  std::ptrdiff_t items;
  ReduceOps ops;
  Partial* totals;
  int count;
};

struct SweeperSetup {
  std::shared_ptr<const StageKernels> kernels;
  Device device;
  const SweepArgs& geometry;  ///< with the depth in `sweeps`
  int dimensions;
  bool checked;
  int tile;  ///< as in StepOptions
  /// If not 0, each sweep also covers the twin of its work: an equal box, so many rows further on. Only in 2D.
  int twin_distance = 0;
};

/// The operations that differ between host, GPU and SYCL kernels.
struct SweeperKind {
  /// Throws Unavailable if the stage was not compiled in this form.
  Depths (*depths)(const StageKernels& kernels, const Wiring& wiring, const Device& device, int dimensions);
  std::unique_ptr<Sweeper> (*make)(const SweeperSetup& setup);
  void (*total)(const StageKernels& kernels, const Stream& stream, const TotalArgs& args);
  void (*require_points)(const PointAction& action, const Device& device);
  void (*visit_points)(const PointAction& action, const Stream& stream, const PointArgs& args,
                       const std::vector<MemoryAccess>& accesses);
  /// The binary logarithm of the cell updates in a batch: enough to hide the host's work between batches, and few
  /// enough that a run stops promptly.
  int batch_cells_log2;
  int fused_batch_cells_log2;
  /// Whether a fused pass's interior must wait for its edges. A fused block occupies its multiprocessor for the whole
  /// pass, so if the interior started first, the edges and their exchange would be delayed until it ended.
  bool interior_waits_for_edges;
  /// Whether a sweeper can take both edges of a slab. The two then warm up side by side, not one after the other.
  bool takes_twins = false;
};

const SweeperKind& host_sweepers();
const SweeperKind& gpu_sweepers();
const SweeperKind& sycl_sweepers();

inline const SweeperKind& sweepers_for(const Device& device) {
  return *for_kernels_of(device, &host_sweepers(), &gpu_sweepers(), &sycl_sweepers());
}

}  // namespace yoke::detail
