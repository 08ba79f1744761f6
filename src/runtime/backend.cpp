#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "runtime/backend.hpp"
#include "runtime/staging.hpp"

namespace yoke::detail {
namespace {

[[noreturn]] void refuse(const DeviceInfo& device, std::string_view what) {
  throw Unavailable(fmt::format("{} cannot {}", device.label, what));
}

}  // namespace

bool Awaitable::finish(Seconds limit) {
  const Deadline deadline(limit);
  while (!is_done()) {
    if (!deadline.pause()) return is_done();
  }
  return true;
}

StreamImpl::StreamImpl(Device device) : device_(std::move(device)) {}
StreamImpl::~StreamImpl() = default;

void StreamImpl::launch_host(HostKernel kernel) {
  refuse_host_only(device_, fmt::format("the kernel \"{}\"", kernel.name));
}

void StreamImpl::launch_gpu(const GpuKernel& /*kernel*/, std::array<unsigned, 3> /*grid*/,
                            std::span<void*> /*arguments*/) {
  refuse(device_.info(), "run a GPU kernel");
}

void StreamImpl::launch_sycl(const SyclKernel& /*kernel*/, std::span<const MemoryAccess> /*accesses*/) {
  refuse(device_.info(), "run a SYCL kernel");
}

std::unique_ptr<Graph> StreamImpl::capture(const Stream& /*self*/, const std::function<void()>& /*issue*/) {
  refuse(device_.info(), "capture a graph");
}

void PoolImpl::set_enabled(const Device& peer, bool enabled) {
  const std::scoped_lock lock(mutex_);
  if ((std::ranges::count(enabled_, peer) > 0) == enabled) return;
  // A driver grants access to a whole physical device, so it must stay enabled while any partition of that device needs
  // it.
  const auto is_sibling = [&](const Device& other) {
    return other != peer && other.impl().shares_memory_with(peer.impl());
  };
  if (!is_sibling(device_) && std::ranges::none_of(enabled_, is_sibling)) set_access(peer.impl(), enabled);
  if (enabled) {
    enabled_.push_back(peer);
  } else {
    std::erase(enabled_, peer);
  }
}

bool PoolImpl::is_enabled(const Device& peer) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(enabled_, peer) > 0;
}

Device DeviceImpl::handle() { return Device({backend_.shared_from_this(), this}); }

std::unique_ptr<StreamImpl> DeviceImpl::wrap_stream(void* /*native*/) { refuse(info_, "wrap a vendor's stream"); }

int DeviceImpl::resident_blocks(const GpuKernel& /*kernel*/) { refuse(info_, "run a GPU kernel"); }

GpuTraits DeviceImpl::gpu_traits() { refuse(info_, "run a GPU kernel"); }

const void* DeviceImpl::load_kernel(const std::string& /*code*/, const char* /*name*/) {
  refuse(info_, "run a GPU kernel");
}

std::vector<Device> Backend::devices() const {
  std::vector<Device> handles;
  handles.reserve(devices_.size());
  for (const auto& device : devices_) handles.push_back(device->handle());
  return handles;
}

std::shared_ptr<Backend> Backend::split(DeviceImpl& whole, int /*count*/) { refuse(whole.info(), "be split"); }

DeviceInfo partition_info(const DeviceInfo& whole, int index, int count, int processors) {
  DeviceInfo info = whole;
  info.label = fmt::format("{}[{}/{}]", whole.label, index, count);
  info.partition = index;
  info.partitions = count;
  info.processors = processors;
  return info;
}

void refuse_host_only(const Device& device, std::string_view what) {
  refuse(
      device.info(),
      fmt::format("run {}, which was compiled for the host only; compile its file with {}, or choose the cpu back end",
                  what, device.info().kernel_compiler));
}

void report_failure_of(const std::function<void()>& cleanup) noexcept {
  try {
    cleanup();
  } catch (const std::exception& error) {
    notice(fmt::format("while cleaning up: {}", error.what()));
  } catch (...) {
    notice("while cleaning up: a kernel threw an exception of unknown type");
  }
}

}  // namespace yoke::detail
