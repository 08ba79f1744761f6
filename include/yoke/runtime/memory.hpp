#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include <yoke/runtime/device.hpp>
#include <yoke/runtime/stream.hpp>

namespace yoke {

namespace detail {
class PoolImpl;
}

enum class MemoryKind {
  device,
  pinned,    ///< host memory on the device's NUMA node, which every device can reach
  managed,   ///< migrates between the host and the devices
  pageable,  ///< ordinary host memory, which yoke reports but does not allocate
};

/// Hands out one device's memory in stream order, and decides which peers may reach it. Copies name the same pool.
class MemoryPool {
 public:
  explicit MemoryPool(const Device& device, MemoryKind kind = MemoryKind::device);

  [[nodiscard]] const Device& device() const;
  [[nodiscard]] MemoryKind kind() const;

  /// Lets `peer` reach all of this pool's memory, present and future. Throws Unavailable if the devices have no such
  /// access, and DeviceError if the driver refuses it.
  void enable_access(const Device& peer) const;
  void disable_access(const Device& peer) const;
  [[nodiscard]] bool is_accessible_from(const Device& peer) const;

 private:
  friend class Buffer;
  [[nodiscard]] detail::PoolImpl& impl() const { return detail::unless_moved(impl_, "MemoryPool"); }

  std::shared_ptr<detail::PoolImpl> impl_;
};

/// Owns memory, aligned to 256 bytes. Contents start unspecified. Constructors throw OutOfMemory.
class Buffer {
 public:
  Buffer() = default;
  /// Allocates memory that is usable at once, and that MPI and CUDA IPC accept, unlike a pool's. Peers cannot access
  /// device memory that is allocated this way. Work that uses the buffer must finish before it is destroyed.
  Buffer(const Device& device, std::size_t size_bytes, MemoryKind kind = MemoryKind::device);
  /// Allocated, and later freed, in the order of `stream`.
  Buffer(const MemoryPool& pool, std::size_t size_bytes, const Stream& stream);
  /// Uses memory that the caller made, without a copy. The buffer holds `owner`, if given, for as long as it lives.
  static Buffer wrap(const Device& device, void* data, std::size_t size_bytes, std::shared_ptr<void> owner = {});

  Buffer(Buffer&& other) noexcept;             ///< Leaves `other` empty.
  Buffer& operator=(Buffer&& other) noexcept;  ///< Frees the old memory first.
  ~Buffer();

  template <class T = std::byte>
  [[nodiscard]] T* data() const noexcept {
    return static_cast<T*>(data_);
  }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size_bytes_; }

  /// For managed memory: keeps its pages on its own device, moves them there in `stream`, and maps them for `readers`.
  void advise_placement(const Stream& stream, std::span<const Device> readers) const;

 private:
  void* data_ = nullptr;
  std::size_t size_bytes_ = 0;
  std::shared_ptr<void> owner_;
};

struct PointerInfo {
  MemoryKind kind = MemoryKind::pageable;
  std::optional<Device> device;  ///< empty for pageable memory
};

/// Says what any pointer is: also one into the middle of an allocation, or one that yoke did not allocate.
PointerInfo pointer_info(const void* pointer);

}  // namespace yoke
