#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include <sycl/sycl.hpp>

#include "runtime/backend.hpp"
#include "runtime/registry.hpp"

namespace yoke::sycl_backend {

[[noreturn]] void fail(std::string_view who, std::string_view doing, const sycl::exception& error);

/// Turns what SYCL throws into a DeviceError.
decltype(auto) checked(std::string_view who, std::string_view doing, const auto& call) {
  try {
    return call();
  } catch (const sycl::exception& error) {
    fail(who, doing, error);
  }
}

/// A whole device lives in the context that SYCL gives its queues by default, where users' own allocations are too. A
/// partition has a context of its own, so to the runtime it is a separate device that shares no memory.
class SyclDevice final : public detail::DeviceImpl {
 public:
  SyclDevice(detail::Backend& backend, DeviceInfo info, sycl::device device, SyclDevice* parent = nullptr);

  [[nodiscard]] const sycl::device& native() const { return device_; }
  /// Made at first use.
  const sycl::context& context();
  /// Whether kernels and queues of this device may be given memory that the runtime lets it reach. Another context's
  /// pinned and managed memory is for the host alone, and so is another device's managed memory.
  bool can_address(const detail::Location& location);
  /// Access to `owner` lasts while any pool has granted it.
  void count_access_to(SyclDevice& owner, int change);

  std::size_t free_bytes() override;
  [[nodiscard]] std::string driver() const override;
  bool has_peer_access_to(DeviceImpl& owner) override;
  void* allocate(std::size_t bytes, MemoryKind kind) override;
  void release(void* data, std::size_t bytes, MemoryKind kind) override;
  std::optional<detail::ForeignMemory> identify(const void* pointer) override;

  std::unique_ptr<detail::PoolImpl> make_pool(MemoryKind kind) override;
  std::unique_ptr<detail::StreamImpl> make_stream(Stream::Priority priority) override;
  std::unique_ptr<detail::EventImpl> make_event(Event::Timing timing) override;

 private:
  sycl::device device_;
  SyclDevice& physical_;
  std::once_flag context_made_;
  std::optional<sycl::context> context_;
  std::atomic<std::size_t> allocated_bytes_ = 0;  ///< with that of its partitions
  std::mutex grants_mutex_;
  std::map<const SyclDevice*, int> grants_;
};

inline SyclDevice& sycl_device(const Device& device) { return static_cast<SyclDevice&>(device.impl()); }

}  // namespace yoke::sycl_backend
