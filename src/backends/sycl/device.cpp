#include <algorithm>
#include <utility>

#include <yoke/core/error.hpp>

#include "backends/common/threaded_stream.hpp"
#include "backends/sycl/device.hpp"
#include "backends/sycl/stream.hpp"
#include "runtime/host.hpp"

namespace yoke::sycl_backend {
namespace {

constexpr std::pair<MemoryKind, sycl::usm::alloc> usm_kinds[] = {{MemoryKind::device, sycl::usm::alloc::device},
                                                                 {MemoryKind::pinned, sycl::usm::alloc::host},
                                                                 {MemoryKind::managed, sycl::usm::alloc::shared}};
using UsmKind = std::remove_extent_t<decltype(usm_kinds)>;

class SyclPool final : public detail::PoolImpl {
 public:
  using PoolImpl::PoolImpl;
  ~SyclPool() override {
    detail::report_failure_of([this] {
      for (const Device& peer : peers_) sycl_device(peer).count_access_to(sycl_device(device()), -1);
    });
  }

  void* allocate(std::size_t bytes, detail::StreamImpl& /*stream*/) override {
    return device().impl().allocate(bytes, kind());
  }
  void release(void* data, std::size_t bytes, detail::StreamImpl& stream) override {
    stream.call([owner = device(), data, bytes, kind = kind()] { owner.impl().release(data, bytes, kind); });
  }

 private:
  void set_access(detail::DeviceImpl& peer, bool enabled) override {
    static_cast<SyclDevice&>(peer).count_access_to(sycl_device(device()), enabled ? 1 : -1);
    std::erase(peers_, peer.handle());
    if (enabled) peers_.push_back(peer.handle());
  }

  std::vector<Device> peers_;
};

}  // namespace

void fail(std::string_view who, std::string_view doing, const sycl::exception& error) {
  std::string cause = error.what();
  std::ranges::replace(cause, '\n', ' ');
  throw DeviceError(std::string(who) + ": " + std::string(doing) + " failed: " + cause);
}

SyclDevice::SyclDevice(detail::Backend& backend, DeviceInfo info, sycl::device device, SyclDevice* parent)
    : DeviceImpl(backend, std::move(info)),
      device_(std::move(device)),
      physical_(parent != nullptr ? *parent : *this) {}

const sycl::context& SyclDevice::context() {
  std::call_once(context_made_, [this] {
    context_ = checked(info().label, "making a context", [this] {
      return &physical_ == this ? sycl::queue(device_).get_context() : sycl::context(device_);
    });
  });
  return *context_;
}

bool SyclDevice::can_address(const detail::Location& location) {
  if (location.owner == this) return true;
  auto* owner = dynamic_cast<SyclDevice*>(location.owner);
  return owner != nullptr && location.kind != MemoryKind::managed && owner->context() == context();
}

bool SyclDevice::has_peer_access_to([[maybe_unused]] DeviceImpl& owner) {
#ifdef SYCL_EXT_ONEAPI_PEER_ACCESS
  // Asking an OpenCL device aborts the process. The extension also works only within a context.
  auto& other = static_cast<SyclDevice&>(owner);
  if (device_.get_backend() == sycl::backend::opencl || other.context() != context()) return false;
  return checked(info().label, "asking for peer access",
                 [&] { return device_.ext_oneapi_can_access_peer(other.device_); });
#else
  return false;
#endif
}

void SyclDevice::count_access_to(SyclDevice& owner, int change) {
  const std::scoped_lock lock(grants_mutex_);
  int& grants = grants_[&owner];
#ifdef SYCL_EXT_ONEAPI_PEER_ACCESS
  checked(info().label, "changing peer access to " + owner.info().label, [&] {
    if (grants == 0) device_.ext_oneapi_enable_peer_access(owner.device_);
    if (grants + change == 0) device_.ext_oneapi_disable_peer_access(owner.device_);
  });
#endif
  grants += change;
}

std::size_t SyclDevice::free_bytes() {
  const std::size_t total = info().memory_bytes;
  if (device_.is_cpu()) return std::min(total, detail::host_available_bytes());
#ifdef SYCL_EXT_INTEL_DEVICE_INFO
  if (device_.has(sycl::aspect::ext_intel_free_memory)) {
    return checked(info().label, "asking for free memory", [this] {
      return std::min<std::size_t>(info().memory_bytes,
                                   device_.get_info<sycl::ext::intel::info::device::free_memory>());
    });
  }
#endif
  return total - std::min<std::size_t>(total, physical_.allocated_bytes_);
}

std::string SyclDevice::driver() const {
  return checked(info().label, "asking for its driver", [this] {
    return device_.get_platform().get_info<sycl::info::platform::name>() + " " +
           device_.get_info<sycl::info::device::driver_version>();
  });
}

void* SyclDevice::allocate(std::size_t bytes, MemoryKind kind) {
  // Some drivers grant any size, and fail only when the memory is first used.
  const bool on_host = kind != MemoryKind::device || device_.is_cpu();
  if (on_host ? !detail::host_has_room_for(bytes) : bytes > free_bytes()) return nullptr;
  void* data = checked(info().label, "allocating", [&] {
    const sycl::usm::alloc usm = std::ranges::find(usm_kinds, kind, &UsmKind::first)->second;
    return sycl::aligned_alloc(detail::buffer_alignment, bytes, device_, context(), usm);
  });
  if (data != nullptr && kind == MemoryKind::device) physical_.allocated_bytes_ += bytes;
  return data;
}

void SyclDevice::release(void* data, std::size_t bytes, MemoryKind kind) {
  checked(info().label, "freeing memory", [&] { sycl::free(data, context()); });
  if (kind == MemoryKind::device) physical_.allocated_bytes_ -= bytes;
}

std::optional<detail::ForeignMemory> SyclDevice::identify(const void* pointer) {
  if (&physical_ != this) return std::nullopt;  // only yoke allocates in a partition's context
  return checked(info().label, "identifying a pointer", [&]() -> std::optional<detail::ForeignMemory> {
    for (const Device& device : backend().devices()) {
      SyclDevice& candidate = sycl_device(device);
      const sycl::usm::alloc usm = sycl::get_pointer_type(pointer, candidate.context());
      if (usm == sycl::usm::alloc::unknown) continue;
      if (usm != sycl::usm::alloc::host && sycl::get_pointer_device(pointer, candidate.context()) != candidate.device_)
        continue;
      const MemoryKind kind = std::ranges::find(usm_kinds, usm, &UsmKind::second)->first;
      return detail::ForeignMemory{kind, &candidate, &candidate == this};
    }
    return std::nullopt;
  });
}

std::unique_ptr<detail::PoolImpl> SyclDevice::make_pool(MemoryKind kind) {
  return std::make_unique<SyclPool>(handle(), kind);
}

std::unique_ptr<detail::StreamImpl> SyclDevice::make_stream(Stream::Priority /*priority*/) {
  return sycl_backend::make_stream(handle());
}

std::unique_ptr<detail::EventImpl> SyclDevice::make_event(Event::Timing timing) {
  return detail::make_threaded_event(handle(), timing);
}

}  // namespace yoke::sycl_backend
