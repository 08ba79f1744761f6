#include <algorithm>
#include <atomic>
#include <future>

#include <yoke/core/error.hpp>
#include <yoke/tune/cache.hpp>

#include "stencil/compile/compiler.hpp"
#include "stencil/compile/kernel_cache.hpp"
#include "stencil/compile/kernel_source.hpp"
#include "stencil/compile/lift.hpp"
#include "stencil/run/fused_kernels.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t most_compiler_threads = 8;

class LoadedKernel final : public FusedKernel {
 public:
  LoadedKernel(const Device& device, const std::string& code, const KernelText& text)
      : kernel_{load_kernel(device, code, fused_kernel_name),
                {static_cast<unsigned>(text.threads), 1, 1},
                static_cast<std::size_t>(text.shared_bytes)},
        resident_blocks_(detail::resident_blocks(device, kernel_)) {
    if (resident_blocks_ == 0) throw Unavailable("the fused kernel does not fit on " + device.label());
  }

  [[nodiscard]] int resident_blocks() const override { return resident_blocks_; }
  void launch(const Stream& stream, unsigned blocks, const PipelineArgs& args) const override {
    std::array<void*, 1> arguments{const_cast<PipelineArgs*>(&args)};
    detail::launch(stream, kernel_, {blocks, 1, 1}, arguments);
  }

 private:
  GpuKernel kernel_;
  int resident_blocks_;
};

class CompilingMaker final : public KernelMaker {
 public:
  [[nodiscard]] std::optional<GpuTraits> traits(const Device& device) const override {
    if (device.info().runs_host_code) return std::nullopt;
    if (!device.info().runs_warp_kernels) throw Unavailable("these devices do one sweep in a pass");
    return gpu_traits(device);
  }

  [[nodiscard]] std::shared_ptr<const FusedKernel> make(const Device& device, const KernelText& text,
                                                        const std::string& cache, bool may_compile) const override {
    const int architecture = gpu_traits(device).architecture;
    const std::string key = compiler_settings(architecture) + text.source;
    // Remember the last kernel, because this thread loads it on its other devices next and the disk cache may not be
    // writable.
    thread_local std::string latest_key;
    thread_local std::string latest_code;
    if (key != latest_key) {
      std::optional<std::string> code = KernelCache(cache).load(key);
      if (!code && !may_compile) return nullptr;
      if (!code) KernelCache(cache).store(key, code.emplace(compile_kernel(text.source, architecture).code));
      latest_code = *std::move(code);
      latest_key = key;
    }
    return std::make_shared<LoadedKernel>(device, latest_code, text);
  }
};

const KernelMaker& maker_for(const Experiment& experiment) {
  static const CompilingMaker compiling;
  return experiment.kernel_maker != nullptr ? *experiment.kernel_maker : compiling;
}

}  // namespace

Fusing fusing_for(const BoundStep& step, const Experiment& experiment) {
  struct Report {
    GpuTraits gpu;
    int host_threads;
  };
  ProcessGroup& processes = step.team().processes();
  std::vector<Report> local;
  try {
    processes.agree([&] {
      for (const Device& device : step.team().local_devices()) {
        const std::optional<GpuTraits> gpu = maker_for(experiment).traits(device);
        local.push_back({gpu.value_or(GpuTraits{}), gpu ? 0 : device.info().processors});
      }
    });
  } catch (const Unavailable& error) {
    return {.obstacle = error.what()};
  }

  Fusing fusing;
  for (const auto& [gpu, host_threads] : processes.all_gather_values<Report>(local)) {
    fusing.host_threads = std::max(fusing.host_threads, host_threads);
    if (host_threads > 0) continue;
    GpuTraits& least = fusing.gpu ? *fusing.gpu : fusing.gpu.emplace(gpu);
    least.architecture = std::min(least.architecture, gpu.architecture);
    least.copies_asynchronously = least.copies_asynchronously && gpu.copies_asynchronously;
    if (gpu.lanes != least.lanes) return {.obstacle = "the GPUs' warps differ in width"};
    least.shared_bytes = std::min(least.shared_bytes, gpu.shared_bytes);
  }
  for (std::size_t stage = 0; stage < step.stages.size() && fusing.gpu; ++stage)
    fusing.footprints.push_back(lift_stage(*step.stages[stage].kernels, fusing.gpu->architecture).footprint);
  return fusing;
}

KernelText text_of(const BoundStep& step, const PassPlan& plan, const pass::Fused& pass, int architecture) {
  std::vector<std::string> functors;
  functors.reserve(step.stages.size());
  for (const StageAction& stage : step.stages) functors.push_back(stage_source(*stage.kernels, architecture));
  const KernelDesign design{step.graph, pass.group, plan.footprints, pass.shape};
  return {kernel_source(design, functors), pass.shape.threads(), design.shared.bytes};
}

std::optional<FusedKernels> make_fused_kernels(const BoundStep& step, const PassPlan& plan, const StepOptions& options,
                                               const Experiment& experiment, bool may_compile) {
  const std::span<const Device> devices = step.team().local_devices();
  const std::vector<const pass::Fused*> passes = plan.fused_passes();
  FusedKernels kernels(passes.size(), FusedKernels::value_type(devices.size()));
  if (passes.empty() || plan.architecture == 0) return kernels;

  const KernelMaker& maker = maker_for(experiment);
  const std::string cache = options.tune.cache_folder.empty() ? tuning_cache_folder() : options.tune.cache_folder;
  std::atomic<std::size_t> next_pass = 0;
  const auto make_some = [&] {
    for (std::size_t pass = next_pass++; pass < passes.size(); pass = next_pass++) {
      const KernelText text = text_of(step, plan, *passes[pass], plan.architecture);
      for (std::size_t local = 0; local < devices.size(); ++local) {
        if (!maker.traits(devices[local])) continue;
        kernels[pass][local] = maker.make(devices[local], text, cache, may_compile);
        if (!kernels[pass][local]) return false;
      }
    }
    return true;
  };
  std::vector<std::future<bool>> workers(std::min(passes.size(), most_compiler_threads));
  for (std::future<bool>& worker : workers) worker = std::async(std::launch::async, make_some);
  const auto is_ready = [](const std::future<bool>& worker) {
    return worker.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  // The ranks keep synchronising while they compile, so that one which has finished does not time out waiting for the
  // others.
  ProcessGroup& processes = step.team().processes();
  const auto on_all = [&](bool holds) {
    const char mine = holds ? 1 : 0;
    return std::ranges::min(processes.all_gather_values<char>({&mine, 1})) != 0;
  };
  while (!on_all(std::ranges::all_of(workers, is_ready))) {
  }
  bool complete = false;
  processes.agree([&] { complete = std::ranges::all_of(workers, &std::future<bool>::get); });
  return on_all(complete) ? std::optional(std::move(kernels)) : std::nullopt;
}

}  // namespace yoke::detail
