#pragma once

// The interface that a back end implements. The layer above handles all policy: routing and staging, access to pools,
// events of other back ends, and deadlines. A back end therefore sees only valid, non-empty requests on memory that it
// can access.

#include <atomic>
#include <climits>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <yoke/runtime/detail/launch.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::detail {

class Backend;
class Staging;

inline constexpr std::size_t buffer_alignment = 256;

/// Work that the host can wait for. Both calls are thread-safe, and throw what the work threw.
class Awaitable {
 public:
  virtual ~Awaitable() = default;
  virtual bool is_done() = 0;
  /// Blocks until the work is done. Returns false if `limit` passes without progress. The default polls `is_done`.
  virtual bool finish(Seconds limit);
};

class EventImpl : public Awaitable {
 public:
  explicit EventImpl(Device device) : device_(std::move(device)) {}
  [[nodiscard]] const Device& device() const { return device_; }
  /// Both events are timed, done, and of this physical device.
  virtual Seconds since(EventImpl& start) = 0;

 private:
  Device device_;
};

class StreamImpl : public Awaitable {
 public:
  explicit StreamImpl(Device device);
  ~StreamImpl() override;
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] virtual void* native() const { return nullptr; }

  /// Makes `event` complete after the work issued so far. `event` belongs to this physical device.
  virtual void record(EventImpl& event) = 0;
  /// Makes later work wait for the current recording of `event`, which belongs to this back end.
  virtual void wait(EventImpl& event) = 0;
  /// Runs a host function, which may block, in stream order.
  virtual void call(std::function<void()> function) = 0;

  /// Copies in stream order. Every box has been through `simplified`: it is not empty, contiguous rows and planes have
  /// been merged, and unused dimensions have packed pitches.
  virtual void copy(const BoxCopy& box) = 0;
  virtual void copy_by_kernel(std::span<const BoxCopy> boxes) = 0;
  virtual void fill(void* to, std::byte value, std::size_t bytes) = 0;

  // A back end overrides the launch for its own kind of kernel, and `capture` if it has graphs. The defaults throw
  // Unavailable.
  virtual void launch_host(HostKernel kernel);
  virtual void launch_gpu(const GpuKernel& kernel, std::array<unsigned, 3> grid, std::span<void*> arguments);
  virtual void launch_sycl(const SyclKernel& kernel, std::span<const MemoryAccess> accesses);
  virtual std::unique_ptr<Graph> capture(const Stream& self, const std::function<void()>& issue);

  /// Only a hint, so doing nothing is right.
  virtual void advise_placement(void* /*managed*/, std::size_t /*bytes*/, const Device& /*home*/,
                                std::span<const Device> /*readers*/) {}

 private:
  friend class yoke::Stream;
  friend class Staging;

  Device device_;
  std::atomic<bool> hung_ = false;  ///< a wait has timed out, so destruction does not wait a second time
  std::once_flag staging_made_;
  std::unique_ptr<Staging> staging_;
};

class PoolImpl {
 public:
  PoolImpl(Device device, MemoryKind kind) : device_(std::move(device)), kind_(kind) {}
  virtual ~PoolImpl() = default;
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] MemoryKind kind() const { return kind_; }

  /// Null when the memory has run out.
  virtual void* allocate(std::size_t bytes, StreamImpl& stream) = 0;
  virtual void release(void* data, std::size_t bytes, StreamImpl& stream) = 0;

  void set_enabled(const Device& peer, bool enabled);
  [[nodiscard]] bool is_enabled(const Device& peer) const;

 private:
  /// Grants or revokes a peer's access. Called only when that changes, only for a pool of device memory, and only for
  /// another physical device that has peer access.
  virtual void set_access(DeviceImpl& /*peer*/, bool /*enabled*/) {}

  Device device_;
  MemoryKind kind_;
  mutable std::mutex mutex_;
  std::vector<Device> enabled_;
};

/// What a driver knows of memory that yoke did not allocate.
struct ForeignMemory {
  MemoryKind kind;
  DeviceImpl* owner;
  bool reachable;  ///< from the device that was asked
};

class DeviceImpl {
 public:
  /// A partition that shares all its memory with its parent device passes that device as `whole`.
  DeviceImpl(Backend& backend, DeviceInfo info, DeviceImpl* whole = nullptr)
      : backend_(backend), info_(std::move(info)), whole_(whole != nullptr ? *whole : *this) {}
  virtual ~DeviceImpl() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] DeviceImpl& whole() const { return whole_; }
  [[nodiscard]] bool shares_memory_with(const DeviceImpl& other) const { return &whole_ == &other.whole_; }
  [[nodiscard]] bool shares_driver_with(const DeviceImpl& other) const {
    return &whole_.backend_ == &other.whole_.backend_;
  }
  [[nodiscard]] Device handle();

  virtual std::size_t free_bytes() = 0;
  /// The driver's name and version, for the tuner's key. Empty for a device that runs host code.
  [[nodiscard]] virtual std::string driver() const { return ""; }
  /// How many streams, of all a GPU's partitions together, can run without waiting behind one another.
  [[nodiscard]] virtual int independent_streams() const { return INT_MAX; }
  /// `owner` is another physical device of this back end.
  virtual bool has_peer_access_to(DeviceImpl& owner) = 0;

  /// Null when the memory has run out.
  virtual void* allocate(std::size_t bytes, MemoryKind kind) = 0;
  virtual void release(void* data, std::size_t bytes, MemoryKind kind) = 0;
  /// Empty for memory that this device's driver does not know.
  virtual std::optional<ForeignMemory> identify(const void* /*pointer*/) { return std::nullopt; }

  virtual std::unique_ptr<PoolImpl> make_pool(MemoryKind kind) = 0;
  virtual std::unique_ptr<StreamImpl> make_stream(Stream::Priority priority) = 0;
  virtual std::unique_ptr<EventImpl> make_event(Event::Timing timing) = 0;

  // These throw Unavailable unless overridden.
  virtual std::unique_ptr<StreamImpl> wrap_stream(void* native);
  virtual int resident_blocks(const GpuKernel& kernel);
  virtual GpuTraits gpu_traits();
  virtual const void* load_kernel(const std::string& code, const char* name);

  /// Makes this the thread's current device, where the vendor has one. True if `leave` must undo that.
  virtual bool enter() { return false; }
  virtual void leave() noexcept {}
  virtual void begin_trace(const char* /*name*/) {}
  virtual void end_trace() noexcept {}

 private:
  Backend& backend_;
  DeviceInfo info_;
  DeviceImpl& whole_;
};

/// Owns a flat list of devices: all that a driver has, or the partitions of one. Any `Device` keeps its list alive.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  virtual ~Backend() = default;
  [[nodiscard]] std::vector<Device> devices() const;
  [[nodiscard]] std::size_t size() const { return devices_.size(); }
  [[nodiscard]] DeviceImpl& at(std::size_t index) const { return *devices_.at(index); }
  void add(std::unique_ptr<DeviceImpl> device) { devices_.push_back(std::move(device)); }

  /// The devices that a choice such as "cuda" selects when it lists none.
  [[nodiscard]] virtual std::vector<Device> default_devices() const { return devices(); }
  /// True if the default devices are really the CPU, which the cpu back end drives better.
  [[nodiscard]] virtual bool stands_in_for_cpu() const { return false; }

  /// Divides one of this list's devices. Throws Unavailable unless overridden.
  virtual std::shared_ptr<Backend> split(DeviceImpl& whole, int count);
  /// Like `DeviceImpl::identify`, for a caller that has no device to ask. Called on the back ends that were given to
  /// `watch_pointers`.
  virtual std::optional<ForeignMemory> identify(const void* /*pointer*/) { return std::nullopt; }

 private:
  std::vector<std::unique_ptr<DeviceImpl>> devices_;
};

/// The description of one of `count` partitions.
DeviceInfo partition_info(const DeviceInfo& whole, int index, int count, int processors);

/// Throws Unavailable for something, such as "a stage", whose file was not compiled for this kind of device.
[[noreturn]] void refuse_host_only(const Device& device, std::string_view what);

/// For destructors: turns what `cleanup` throws into a notice.
void report_failure_of(const std::function<void()>& cleanup) noexcept;

}  // namespace yoke::detail
