#pragma once

#include <map>
#include <memory>

#include "stencil/bound_step.hpp"
#include "stencil/run/fused_kernels.hpp"

namespace yoke::detail {

/// One launch of a fused pass.
struct FusedArgs {
  /// The address of each origin's first stored cell. An origin that these turns do not write has no destination.
  std::vector<std::byte*> sources;
  std::vector<std::byte*> destinations;
  std::map<int, SweepArgs> stages;         ///< with their parameters, profiles, scalars and partials
  std::map<int, std::byte*> point_values;  ///< of the first turn
  std::int64_t step = 0;
  int turns = 1;
  const int* skip = nullptr;  ///< as in SweepArgs
};

/// Runs a fused pass over one box of one device.
class FusedSweeper {
 public:
  virtual ~FusedSweeper() = default;

  /// The most partials that it writes for one turn and reduction.
  [[nodiscard]] virtual std::ptrdiff_t items() const = 0;
  virtual void sweep(const Stream& stream, const FusedArgs& args) const = 0;
};

struct FusedSetup {
  const BoundStep& step;
  const PassPlan& plan;
  const pass::Fused& pass;
  Device device;
  PartLayout part;
  Box<3> work;
  int tile;  ///< as in StepOptions
};

std::unique_ptr<FusedSweeper> make_host_fused_sweeper(const FusedSetup& setup);
std::unique_ptr<FusedSweeper> make_gpu_fused_sweeper(const FusedSetup& setup,
                                                     std::shared_ptr<const FusedKernel> kernel);

}  // namespace yoke::detail
