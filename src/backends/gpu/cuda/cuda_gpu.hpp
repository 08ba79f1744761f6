#pragma once

#include <atomic>
#include <shared_mutex>
#include <unordered_map>

#include "backends/gpu/cuda/driver.hpp"
#include "backends/gpu/gpu.hpp"

namespace yoke::gpu {

class CudaGpu final : public Gpu {
 public:
  CudaGpu(const Driver& driver, const Kernels& kernels, int ordinal);
  ~CudaGpu() override;

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] CUdevice handle() const { return handle_; }

  using Gpu::check;
  void check(CUresult result, std::string_view action) const { driver_.check(result, label(), action); }

  /// Pushes the GPU's primary context. Popping it restores exactly what the caller had. Switching back with
  /// cudaSetDevice would not, and could create a context on an unused GPU 0.
  bool enter() override;
  void leave() noexcept override;

  void describe(const api::Properties& properties, DeviceInfo& info) const override;
  [[nodiscard]] std::string driver_version() const override;
  [[nodiscard]] int independent_streams() const override;
  [[nodiscard]] detail::GpuTraits core_traits() const override;
  /// Each part is a green context.
  std::vector<Partition> split(int count) override;
  [[nodiscard]] std::optional<int> owner_of(const void* pointer) const override;
  void begin_trace(const char* name) const override;
  void end_trace() const noexcept override;

  [[nodiscard]] std::optional<KnownMemory> identify(const void* pointer) const override;
  void place(void* managed, std::size_t bytes, int home, std::span<const int> readers,
             api::Stream stream) const override;

  const void* load_kernel(const std::string& code, const char* name) override;
  /// A kernel must opt in to more than 48 KiB.
  [[nodiscard]] bool allow_shared_memory(const detail::GpuKernel& kernel) override;
  [[nodiscard]] int blocks_per_multiprocessor(const detail::GpuKernel& kernel) override;
  void launch(const detail::GpuKernel& kernel, std::array<unsigned, 3> grid, void** arguments,
              api::Stream stream) override;

 private:
  CUcontext context();

  Driver driver_;
  CUdevice handle_{};
  std::atomic<CUcontext> context_ = nullptr;
  std::mutex context_mutex_;
  std::shared_mutex limits_mutex_;
  std::unordered_map<const void*, std::size_t> shared_memory_limits_;
  std::mutex libraries_mutex_;
  /// Keyed by their code, which the driver may go on reading.
  std::unordered_map<std::string, cudaLibrary_t> libraries_;
};

}  // namespace yoke::gpu
