#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/runtime/memory.hpp>

#include "runtime/backend.hpp"
#include "runtime/host.hpp"
#include "runtime/numa.hpp"
#include "runtime/registry.hpp"

namespace yoke {
namespace {

/// Owns an allocation and its entry in the registry. It removes the entry before `release` lets the address be reused.
class Holding {
 public:
  Holding(void* data, std::size_t bytes, const detail::Location& location, std::function<void()> release)
      : release_(std::move(release)), registration_(std::in_place, data, bytes, location) {}
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() {
    registration_.reset();
    detail::report_failure_of(release_);
  }

 private:
  std::function<void()> release_;
  std::optional<detail::Registration> registration_;
};

void check_can_allocate(MemoryKind kind) {
  if (kind == MemoryKind::pageable) throw InputError("yoke does not allocate pageable memory; ask for pinned memory");
}

void* allocate_or_throw(const Device& device, std::size_t bytes, MemoryKind kind, const auto& allocate) {
  const bool on_host = kind == MemoryKind::pinned;
  const detail::ScopedMemoryNode placement(on_host ? device.info().numa_node : -1);
  // Check first: pinning too much returns no error, and the kernel kills the process instead.
  void* data = !on_host || detail::host_has_room_for(bytes) ? allocate() : nullptr;
  if (data != nullptr) return data;
  if (on_host) throw OutOfMemory("the host of " + device.label(), bytes, detail::host_available_bytes());
  throw OutOfMemory(device.label(), bytes, device.free_bytes());
}

}  // namespace

MemoryPool::MemoryPool(const Device& device, MemoryKind kind) {
  check_can_allocate(kind);
  impl_ = device.impl().make_pool(kind);
}

const Device& MemoryPool::device() const { return impl().device(); }

MemoryKind MemoryPool::kind() const { return impl().kind(); }

void MemoryPool::enable_access(const Device& peer) const {
  if (is_accessible_from(peer)) return;
  if (kind() != MemoryKind::device || !peer.has_peer_access_to(device())) {
    throw Unavailable(fmt::format("{} has no peer access to {}; `copy` stages such data through the host", peer.label(),
                                  device().label()));
  }
  impl().set_enabled(peer, true);
}

void MemoryPool::disable_access(const Device& peer) const { impl().set_enabled(peer, false); }

bool MemoryPool::is_accessible_from(const Device& peer) const {
  if (kind() == MemoryKind::device) return peer == device() || impl().is_enabled(peer);
  return detail::reaches(peer, nullptr, {.kind = kind(), .owner = &device().impl()});
}

Buffer::Buffer(const Device& device, std::size_t size_bytes, MemoryKind kind) : size_bytes_(size_bytes) {
  check_can_allocate(kind);
  if (size_bytes == 0) return;
  data_ = allocate_or_throw(device, size_bytes, kind, [&] { return device.impl().allocate(size_bytes, kind); });
  owner_ = std::make_shared<Holding>(
      data_, size_bytes, detail::Location{.kind = kind, .owner = &device.impl()},
      [device, data = data_, size_bytes, kind] { device.impl().release(data, size_bytes, kind); });
}

Buffer::Buffer(const MemoryPool& pool, std::size_t size_bytes, const Stream& stream) : size_bytes_(size_bytes) {
  const Device& device = pool.device();
  if (!device.impl().shares_driver_with(stream.device().impl())) {
    throw InputError(fmt::format("a pool of {} cannot allocate in a stream of {}, which is of another back end",
                                 device.label(), stream.device().label()));
  }
  if (size_bytes == 0) return;
  data_ = allocate_or_throw(device, size_bytes, pool.kind(),
                            [&] { return pool.impl().allocate(size_bytes, stream.impl()); });
  owner_ = std::make_shared<Holding>(
      data_, size_bytes, detail::Location{.kind = pool.kind(), .owner = &device.impl(), .pool = pool.impl_.get()},
      [pool, stream, data = data_, size_bytes] { pool.impl().release(data, size_bytes, stream.impl()); });
}

Buffer Buffer::wrap(const Device& device, void* data, std::size_t size_bytes, std::shared_ptr<void> owner) {
  Buffer buffer;
  buffer.data_ = data;
  buffer.size_bytes_ = size_bytes;
  buffer.owner_ = std::move(owner);
  if (size_bytes == 0) return buffer;
  if (data == nullptr) throw InputError("cannot wrap a null pointer");

  const detail::Location found = detail::locate(data, &device.impl());
  if (!detail::reaches(device, data, found)) {
    throw InputError(fmt::format("cannot wrap memory of {} for {}, which cannot reach it", found.owner->info().label,
                                 device.label()));
  }
  // Pageable memory counts as device memory for a device that runs host code, but stays pageable for a GPU.
  if (found.owner == nullptr && !device.info().runs_host_code) return buffer;
  const MemoryKind kind = found.owner == nullptr ? MemoryKind::device : found.kind;
  buffer.owner_ = std::make_shared<Holding>(data, size_bytes,
                                            detail::Location{.kind = kind, .owner = &device.impl(), .foreign = true},
                                            [device, keep = buffer.owner_] {});
  return buffer;
}

Buffer::Buffer(Buffer&& other) noexcept { *this = std::move(other); }

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  data_ = std::exchange(other.data_, nullptr);
  size_bytes_ = std::exchange(other.size_bytes_, 0);
  owner_ = std::exchange(other.owner_, nullptr);
  return *this;
}

Buffer::~Buffer() = default;

void Buffer::advise_placement(const Stream& stream, std::span<const Device> readers) const {
  if (size_bytes_ == 0) return;
  const detail::Location location = detail::locate(data_);
  if (location.kind != MemoryKind::managed) throw InputError("only managed memory takes placement advice");
  const auto check_same_backend = [&](const Device& device) {
    if (device.impl().shares_driver_with(*location.owner)) return;
    throw InputError(fmt::format("managed memory of {} takes no advice for {}, which is of another back end",
                                 location.owner->info().label, device.label()));
  };
  check_same_backend(stream.device());
  for (const Device& reader : readers) check_same_backend(reader);
  stream.impl().advise_placement(data_, size_bytes_, location.owner->handle(), readers);
}

PointerInfo pointer_info(const void* pointer) {
  const detail::Location location = detail::locate(pointer);
  if (location.owner == nullptr) return {};
  return {location.kind, location.owner->handle()};
}

}  // namespace yoke
