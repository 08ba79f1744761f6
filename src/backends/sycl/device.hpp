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

/// A whole device uses the context that SYCL gives its queues by default, which is also where users' own allocations
/// are. A partition has its own context, so yoke's runtime treats it as a separate device that shares no memory.
class SyclDevice final : public detail::DeviceImpl {
 public:
  SyclDevice(detail::Backend& backend, DeviceInfo info, sycl::device device, SyclDevice* parent = nullptr);

  [[nodiscard]] const sycl::device& native() const { return device_; }
  /// Made at first use.
  const sycl::context& context();
  /// Whether this device's kernels and queues can use memory at `location`, which `reaches` has already accepted. Only
  /// the host can use another context's pinned memory, or another device's managed memory.
  bool can_address(const detail::Location& location);
  /// Adds `change` to the number of pools that grant this device access to `owner`. Access is enabled while that is not
  /// 0.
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
  std::atomic<std::size_t> allocated_bytes_ = 0;  ///< includes its partitions' allocations
  std::mutex grants_mutex_;
  std::map<const SyclDevice*, int> grants_;
};

inline SyclDevice& sycl_device(const Device& device) { return static_cast<SyclDevice&>(device.impl()); }

}  // namespace yoke::sycl_backend
