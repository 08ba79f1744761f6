#pragma once

// Gets the kernels that a plan's fused passes need on GPUs.

#include <memory>
#include <optional>

#include <yoke/stencil/experiment.hpp>

#include "stencil/bound_step.hpp"
#include "stencil/compile/device/pipeline_args.hpp"

namespace yoke::detail {

class FusedKernel {
 public:
  virtual ~FusedKernel() = default;

  [[nodiscard]] virtual int resident_blocks() const = 0;
  virtual void launch(const Stream& stream, unsigned blocks, const PipelineArgs& args) const = 0;
};

struct KernelText {
  std::string source;
  int threads = 0;
  int shared_bytes = 0;
};

/// Turns text into kernels. The usual one has NVRTC or hipRTC compile it, and keeps the result on disk. Tests have one
/// that emulates warps on a CPU.
class KernelMaker {
 public:
  virtual ~KernelMaker() = default;

  /// Returns nothing for a device that fuses without compiled kernels. Throws Unavailable if the device needs them and
  /// they cannot be made.
  [[nodiscard]] virtual std::optional<GpuTraits> traits(const Device& device) const = 0;
  /// Returns null if the kernel is not cached and `may_compile` is false. Several threads call this at once.
  [[nodiscard]] virtual std::shared_ptr<const FusedKernel> make(const Device& device, const KernelText& text,
                                                                const std::string& cache, bool may_compile) const = 0;
};

/// Collective. What the team's devices can fuse.
Fusing fusing_for(const BoundStep& step, const Experiment& experiment);

KernelText text_of(const BoundStep& step, const PassPlan& plan, const pass::Fused& pass, int architecture);

/// For each fused pass and local device; null on a CPU.
using FusedKernels = std::vector<std::vector<std::shared_ptr<const FusedKernel>>>;

/// Collective. Returns nothing if any rank lacks a cached kernel and may not compile it. Throws Unavailable if any rank
/// fails to make one.
std::optional<FusedKernels> make_fused_kernels(const BoundStep& step, const PassPlan& plan, const StepOptions& options,
                                               const Experiment& experiment, bool may_compile);

}  // namespace yoke::detail
