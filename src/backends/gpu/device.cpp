#include <mutex>
#include <utility>

#include "backends/gpu/gpu.hpp"
#include "backends/gpu/memory.hpp"
#include "backends/gpu/open.hpp"
#include "backends/gpu/stream.hpp"
#include "runtime/numa.hpp"
#include "runtime/registry.hpp"

namespace yoke::gpu {
namespace {

/// Memory that another process shared may be on a GPU that this one does not see.
detail::DeviceImpl& owner_at(const detail::Backend& gpus, int ordinal) {
  return gpus.at(ordinal >= 0 && std::cmp_less(ordinal, gpus.size()) ? ordinal : 0);
}

class GpuDevice final : public detail::DeviceImpl {
 public:
  GpuDevice(detail::Backend& backend, DeviceInfo info, std::shared_ptr<Gpu> gpu, DeviceImpl* whole = nullptr,
            Partition partition = {})
      : DeviceImpl(backend, std::move(info), whole), gpu_(std::move(gpu)), partition_(std::move(partition)) {}

  [[nodiscard]] const std::shared_ptr<Gpu>& gpu() const { return gpu_; }

  std::size_t free_bytes() override { return gpu::free_bytes(*gpu_); }

  [[nodiscard]] std::string driver() const override { return gpu_->driver_version(); }
  [[nodiscard]] int independent_streams() const override { return gpu_->independent_streams(); }

  bool has_peer_access_to(DeviceImpl& owner) override {
    int can = 0;
    gpu_->call(api::can_access_peer, &can, gpu_->ordinal(), gpu_of(owner).ordinal());
    return can != 0;
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override { return gpu::allocate(*gpu_, bytes, kind); }
  void release(void* data, std::size_t /*bytes*/, MemoryKind kind) override { gpu::release(*gpu_, data, kind); }

  std::optional<detail::ForeignMemory> identify(const void* pointer) override {
    const Current current(*gpu_);
    const std::optional<KnownMemory> memory = gpu_->identify(pointer);
    if (!memory) return std::nullopt;
    return detail::ForeignMemory{memory->kind, &owner_at(whole().backend(), memory->ordinal), memory->reachable};
  }

  std::unique_ptr<detail::PoolImpl> make_pool(MemoryKind kind) override { return gpu::make_pool(handle(), kind); }
  std::unique_ptr<detail::StreamImpl> make_stream(Stream::Priority priority) override {
    return gpu::make_stream(handle(), partition_, priority);
  }
  std::unique_ptr<detail::StreamImpl> wrap_stream(void* native) override {
    return gpu::wrap_stream(handle(), static_cast<api::Stream>(native));
  }
  std::unique_ptr<detail::EventImpl> make_event(Event::Timing timing) override {
    return gpu::make_event(handle(), timing);
  }

  int resident_blocks(const detail::GpuKernel& kernel) override {
    const Current current(*gpu_);
    return gpu_->allow_shared_memory(kernel) ? gpu_->blocks_per_multiprocessor(kernel) * info().processors : 0;
  }

  detail::GpuTraits gpu_traits() override {
    std::call_once(has_traits_, [this] { traits_ = ask_traits(); });  // querying a clock rate takes milliseconds
    return traits_;
  }

  [[nodiscard]] detail::GpuTraits ask_traits() {
    const double share = static_cast<double>(info().processors) / whole().info().processors;
    detail::GpuTraits traits = gpu_->core_traits();
    traits.processors = info().processors;
    // The memory makes two transfers per clock cycle, and a copy achieves about 90% of that peak.
    traits.bytes_per_second =
        share * (0.9 * 2e3 * gpu_->attribute(api::memory_kilohertz) * gpu_->attribute(api::memory_bus_bits) / 8);
    traits.cache_bytes = share * gpu_->attribute(api::cache_bytes);
    return traits;
  }

  const void* load_kernel(const std::string& code, const char* name) override {
    const Current current(*gpu_);
    return gpu_->load_kernel(code, name);
  }

  bool enter() override { return gpu_->enter(); }
  void leave() noexcept override { gpu_->leave(); }
  void begin_trace(const char* name) override { gpu_->begin_trace(name); }
  void end_trace() noexcept override { gpu_->end_trace(); }

 private:
  std::shared_ptr<Gpu> gpu_;
  Partition partition_;
  std::once_flag has_traits_;
  detail::GpuTraits traits_;
};

class GpuBackend final : public detail::Backend {
 public:
  explicit GpuBackend(std::shared_ptr<Backend> parent = nullptr) : parent_(std::move(parent)) {}

  std::shared_ptr<Backend> split(detail::DeviceImpl& whole, int count) override {
    const std::shared_ptr<Gpu>& gpu = static_cast<GpuDevice&>(whole).gpu();
    auto parts = std::make_shared<GpuBackend>(shared_from_this());
    for (const Partition& partition : gpu->split(count)) {
      const auto index = static_cast<int>(parts->size());
      parts->add(std::make_unique<GpuDevice>(
          *parts, detail::partition_info(whole.info(), index, count, partition.multiprocessors), gpu, &whole,
          partition));
    }
    return parts;
  }

  std::optional<detail::ForeignMemory> identify(const void* pointer) override {
    const std::optional<int> owner = gpu_of(at(0)).owner_of(pointer);
    return owner ? owner_at(*this, *owner).identify(pointer) : std::nullopt;
  }

 private:
  std::shared_ptr<Backend> parent_;
};

DeviceInfo describe(const Gpu& gpu) {
  api::Properties properties{};
  gpu.call(api::get_properties, &properties, gpu.ordinal());
  DeviceInfo info{.backend = YOKE_GPU_PREFIX,
                  .label = gpu.label(),
                  .name = properties.name,
                  .memory_bytes = properties.totalGlobalMem,
                  .processors = properties.multiProcessorCount,
                  .runs_host_code = false,
                  .runs_warp_kernels = true,
                  .captures_graphs = true,
                  .has_own_memory = true};
  gpu.describe(properties, info);
  info.numa_node = detail::numa_node_of_pci_device(info.pci_address);
  return info;
}

}  // namespace

std::string_view built_backend() { return YOKE_GPU_PREFIX; }

Gpu& gpu_of(const detail::DeviceImpl& device) { return *static_cast<const GpuDevice&>(device).gpu(); }

std::shared_ptr<detail::Backend> open_with(const Kernels& kernels) {
  auto backend = std::make_shared<GpuBackend>();
  for (const std::shared_ptr<Gpu>& gpu : open_gpus(kernels))
    backend->add(std::make_unique<GpuDevice>(*backend, describe(*gpu), gpu));
  detail::watch_pointers(backend);
  return backend;
}

}  // namespace yoke::gpu
