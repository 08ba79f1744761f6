#pragma once

// How the layers above hand kernels to a stream, without naming a back end.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/core/function.hpp>
#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/detail/gpu_traits.hpp>
#include <yoke/runtime/stream.hpp>

namespace yoke::detail {

/// Memory that a kernel touches. `sim` checks it against peer access and the order of streams.
struct MemoryAccess {
  template <class T>
  static MemoryAccess read(const T* first, std::size_t count) {
    return {.data = first, .extent = {count * sizeof(T)}};
  }
  /// Also for memory that is both read and written.
  template <class T>
  static MemoryAccess write(T* first, std::size_t count) {
    return {.data = first, .extent = {count * sizeof(T)}, .writes = true};
  }

  const void* data = nullptr;
  Pitch pitch;
  Extent extent;
  bool writes = false;
};

/// Work for a device of KernelKind::host. Its tasks run in any order, on up to `DeviceInfo::processors` threads.
struct HostKernel {
  std::string_view name;  ///< a literal, for messages
  std::int64_t tasks = 1;
  std::function<void(std::int64_t task)> run;
  std::vector<MemoryAccess> accesses;
};

/// A `__global__` function, for a device of KernelKind::cuda or hip.
struct GpuKernel {
  const void* function = nullptr;
  std::array<unsigned, 3> block{1, 1, 1};
  std::size_t shared_bytes = 0;  ///< dynamic shared memory; may exceed 48 KiB

  [[nodiscard]] int threads() const { return static_cast<int>(block[0] * block[1] * block[2]); }
};

/// A command group, for a device of KernelKind::sycl. It is called later, with a `sycl::handler`.
struct SyclKernel {
  std::function<void(void* handler)> submit;
};

/// Returns `host`, `gpu` or `sycl`, according to the kind of kernel that the device runs.
template <class T>
T for_kernels_of(const Device& device, T host, T gpu, T sycl) {
  const KernelKind kind = device.info().kernel_kind;
  return kind == KernelKind::host ? host : kind == KernelKind::sycl ? sycl : gpu;
}

void launch(const Stream& stream, HostKernel kernel);
void launch(const Stream& stream, const SyclKernel& kernel, std::span<const MemoryAccess> accesses);
/// `arguments` point to the kernel's parameters, which are copied before this returns.
void launch(const Stream& stream, const GpuKernel& kernel, std::array<unsigned, 3> grid, std::span<void*> arguments);

/// Throws DeviceError if `pointer` is in memory that yoke tracks and that the device cannot access. On a GPU, such an
/// access would be a fault that ends all the device's work.
void check_kernel_reaches(const Device& device, const void* pointer);

/// Calls `issue` with scratch memory on the device, for the work that it issues to `stream`. All calls on one stream
/// share that memory.
void with_scratch(const Stream& stream, std::size_t bytes, const std::function<void(void*)>& issue);

/// How many of the kernel's blocks the device runs at once. Also loads the kernel, so that its first launch is quick.
int resident_blocks(const Device& device, const GpuKernel& kernel);

GpuTraits gpu_traits(const Device& device);
/// Loads machine code that was compiled at run time, and returns its kernel `name` as a `GpuKernel::function`. The
/// kernel stays loaded as long as the device exists.
const void* load_kernel(const Device& device, const std::string& code, const char* name);

/// Work that was captured once and can be given to its stream many times.
class Graph {
 public:
  virtual ~Graph() = default;
  virtual void launch() const = 0;
};

/// Captures, without running it, what `issue` gives to `stream` and to streams that fork from it and join it by events.
/// Throws Unavailable on a back end without graphs.
std::unique_ptr<Graph> capture(const Stream& stream, const std::function<void()>& issue);

/// Makes `device` current for the vendor's own libraries, and restores the caller's choice when it ends.
class ScopedDevice {
 public:
  explicit ScopedDevice(const Device& device);
  ScopedDevice(const ScopedDevice&) = delete;
  ScopedDevice& operator=(const ScopedDevice&) = delete;
  ~ScopedDevice();

 private:
  Device device_;
  bool entered_;
};

/// Names a span of host time for profilers: an NVTX range on a GPU.
class TraceRange {
 public:
  TraceRange(const Device& device, const char* name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();

 private:
  DeviceImpl& device_;
};

inline namespace YOKE_COMPILER_NAMESPACE {

/// Whether `device` runs the device code that the current compiler generates for a functor. If not, the caller launches
/// the host version. A device that cannot run that either throws an error that names the compiler it needs.
#ifdef YOKE_GPU_COMPILER
inline bool runs_device_form(const Device& device) { return for_kernels_of(device, false, true, false); }
#elif defined(SYCL_LANGUAGE_VERSION)
inline bool runs_device_form(const Device& device) { return for_kernels_of(device, false, false, true); }
#endif

}  // namespace YOKE_COMPILER_NAMESPACE
}  // namespace yoke::detail
