#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "backends/gpu/api.hpp"
#include "backends/gpu/kernels.hpp"
#include "runtime/backend.hpp"

namespace yoke::gpu {

/// Throws DeviceError.
[[noreturn]] void fail(api::Status status, std::string_view device, std::string_view action);

/// Some of a GPU's multiprocessors, and all of its memory.
struct Partition {
  int multiprocessors = 0;
  /// Empty if its streams are like the whole GPU's.
  std::function<api::Stream(int priority)> create_stream;
};

/// What the driver knows of memory that yoke did not allocate.
struct KnownMemory {
  MemoryKind kind;
  int ordinal;
  bool reachable;
};

/// One physical GPU, shared by its partitions. The virtual functions cover everything that CUDA and HIP do differently.
class Gpu : public std::enable_shared_from_this<Gpu> {
 public:
  Gpu(const Kernels& kernels, int ordinal);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  virtual ~Gpu() = default;

  [[nodiscard]] const Kernels& kernels() const { return kernels_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] const std::string& label() const { return label_; }

  void check(api::Status status, std::string_view action) const {
    if (status != api::success) fail(status, label_, action);
  }
  void call(const auto& function, auto... arguments) const { check(function(arguments...), function.name); }
  /// Checks the result of a query, for which "not ready" is no failure.
  [[nodiscard]] bool is_ready(api::Status status, std::string_view action) const;
  [[nodiscard]] int attribute(api::Attribute name) const;

  /// Makes this GPU current, unless it is. True if `leave` must undo that.
  virtual bool enter() = 0;
  virtual void leave() noexcept = 0;

  /// Fills in the vendor-specific parts of `info`: the UUID, PCI address, kernel kind, compiler and libraries.
  virtual void describe(const api::Properties& properties, DeviceInfo& info) const = 0;
  [[nodiscard]] virtual std::string driver_version() const = 0;
  [[nodiscard]] virtual int independent_streams() const { return INT_MAX; }
  /// All traits except `processors`, `bytes_per_second` and `cache_bytes`, which depend on the partition.
  [[nodiscard]] virtual detail::GpuTraits core_traits() const = 0;
  /// Divides all the multiprocessors into `count` partitions, as evenly as the driver allows. Throws InputError if
  /// there are too few.
  virtual std::vector<Partition> split(int count) = 0;
  /// The ordinal of the GPU that owns this memory, if any does. The query allocates no memory on any GPU.
  [[nodiscard]] virtual std::optional<int> owner_of(const void* pointer) const = 0;
  virtual void begin_trace(const char* name) const = 0;
  virtual void end_trace() const noexcept = 0;

  // The rest need the GPU to be current.

  [[nodiscard]] virtual std::optional<KnownMemory> identify(const void* pointer) const = 0;
  /// Prefetches managed memory to the GPU `home`, and advises the driver to keep it there and map it for `readers`.
  virtual void place(void* managed, std::size_t bytes, int home, std::span<const int> readers,
                     api::Stream stream) const = 0;

  /// Equal code is loaded once.
  virtual const void* load_kernel(const std::string& code, const char* name) = 0;
  /// Lets the kernel have its dynamic shared memory. False if that and its static part are more than a block can have.
  [[nodiscard]] virtual bool allow_shared_memory(const detail::GpuKernel& kernel) = 0;
  [[nodiscard]] virtual int blocks_per_multiprocessor(const detail::GpuKernel& kernel) = 0;
  virtual void launch(const detail::GpuKernel& kernel, std::array<unsigned, 3> grid, void** arguments,
                      api::Stream stream) = 0;

  /// Records that a free of `pool`'s memory has just been queued in `stream`.
  void note_free(api::Stream stream, std::weak_ptr<std::remove_pointer_t<api::Pool>> pool);
  /// Makes pools return freed memory to the driver. Waits up to `patience` for frees that are still queued.
  void settle_frees(Seconds patience);

 protected:
  /// Loads yoke's copy kernels in advance, to avoid a deadlock. Loading a kernel at its first launch waits for the
  /// kernels that are running, and one of those may be spinning until the new kernel has run.
  void load_own_kernels() const;
  /// Destroys the events of pending frees. A subclass's destructor calls this, because it needs the virtual `enter`.
  void forget_frees() noexcept;

 private:
  struct PendingFree {
    api::Event done;
    std::weak_ptr<std::remove_pointer_t<api::Pool>> pool;
  };

  Kernels kernels_;
  int ordinal_;
  std::string label_;
  std::mutex frees_mutex_;
  std::vector<PendingFree> pending_frees_;
};

/// One Gpu of the vendor's subclass for each visible GPU. Throws Unavailable, with the cause, if there is none.
std::vector<std::shared_ptr<Gpu>> open_gpus(const Kernels& kernels);

/// The number of visible GPUs, for `open_gpus`. `masks` names the environment variables that hide GPUs. Only the driver
/// interprets them; yoke just quotes them in the error if there is no GPU.
int count_gpus(std::string_view maker, std::initializer_list<const char*> masks);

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

/// For destructors: does the work with the GPU current, and reports its failure as a notice.
void clean_up(Gpu& gpu, const auto& work) noexcept {
  std::optional<Current> current;
  detail::report_failure_of([&] { current.emplace(gpu); });  // if this fails, still try the work, to avoid a leak
  detail::report_failure_of(work);
}

/// The same for one call, on one handle.
void clean_up(Gpu& gpu, const auto& function, auto handle) noexcept {
  clean_up(gpu, [&] { gpu.call(function, handle); });
}

/// `device` is of this back end.
Gpu& gpu_of(const detail::DeviceImpl& device);

}  // namespace yoke::gpu
