#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/kernels.hpp"
#include "runtime/backend.hpp"

namespace yoke::cuda {

/// One physical GPU: what its partitions share.
class Gpu {
 public:
  Gpu(const Driver& driver, const Kernels& kernels, int ordinal);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] const Kernels& kernels() const { return kernels_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] CUdevice handle() const { return handle_; }
  [[nodiscard]] const std::string& label() const { return label_; }

  void check(auto result, std::string_view call) const { driver_.check(result, label_, call); }
  /// Checks the result of a query, for which "not ready" is no failure.
  [[nodiscard]] bool is_ready(cudaError_t result, std::string_view call) const;

  /// Makes this GPU's primary context current, unless it is. True if `leave` must undo that. Unlike going back with
  /// cudaSetDevice, this restores exactly what the caller had, and never makes a context on an unused GPU 0.
  bool enter();
  void leave() const noexcept;

  [[nodiscard]] int attribute(cudaDeviceAttr name) const;

  // These need the GPU to be current.

  /// The most shared memory that a block can have.
  [[nodiscard]] std::size_t most_shared_bytes() const;
  /// Lets the kernel have its dynamic shared memory, which beyond 48 KiB must be asked for. False if that and its
  /// static shared memory are more than the GPU has.
  [[nodiscard]] bool allow_shared_memory(const detail::GpuKernel& kernel);
  /// Equal code is loaded once.
  const void* load_kernel(const std::string& code, const char* name);
  /// Notes that `stream` has just been given a pool's memory to free.
  void note_free(cudaStream_t stream, std::weak_ptr<CUmemPoolHandle_st> pool);
  /// Has pools return to the driver what has been freed, waiting up to `patience` for frees that are still queued.
  void settle_frees(Seconds patience);

 private:
  struct PendingFree {
    cudaEvent_t done;
    std::weak_ptr<CUmemPoolHandle_st> pool;
  };

  CUcontext context();

  Driver driver_;
  Kernels kernels_;
  int ordinal_;
  std::string label_;
  CUdevice handle_{};

  std::atomic<CUcontext> context_ = nullptr;
  std::mutex context_mutex_;
  std::shared_mutex limits_mutex_;
  std::unordered_map<const void*, std::size_t> shared_memory_limits_;
  std::mutex libraries_mutex_;
  std::unordered_map<std::string, cudaLibrary_t> libraries_;  ///< by their code, which the driver may go on reading
  std::mutex frees_mutex_;
  std::vector<PendingFree> pending_frees_;
};

/// Keeps a GPU current for one scope.
class Current {
 public:
  explicit Current(Gpu& gpu) : gpu_(gpu), entered_(gpu.enter()) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (entered_) gpu_.leave();
  }

 private:
  Gpu& gpu_;
  bool entered_;
};

/// For destructors: makes one call with the GPU current, and reports its failure as a notice.
void clean_up(Gpu& gpu, std::string_view name, const auto& call) noexcept {
  std::optional<Current> current;
  detail::report_failure_of([&] { current.emplace(gpu); });  // such calls also work without, so nothing need leak
  detail::report_failure_of([&] { gpu.check(call(), name); });
}

/// `device` is of this back end.
Gpu& gpu_of(const detail::DeviceImpl& device);

}  // namespace yoke::cuda
