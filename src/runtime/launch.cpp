#include <yoke/runtime/detail/launch.hpp>

#include "runtime/backend.hpp"

namespace yoke::detail {

void launch(const Stream& stream, HostKernel kernel) {
  if (kernel.tasks > 0) stream.impl().launch_host(std::move(kernel));
}

void launch(const Stream& stream, const GpuKernel& kernel, std::array<unsigned, 3> grid, std::span<void*> arguments) {
  if (grid[0] > 0 && grid[1] > 0 && grid[2] > 0) stream.impl().launch_gpu(kernel, grid, arguments);
}

int resident_blocks(const Device& device, const GpuKernel& kernel) { return device.impl().resident_blocks(kernel); }

std::unique_ptr<Graph> capture(const Stream& stream, const std::function<void()>& issue) {
  return stream.impl().capture(stream, issue);
}

ScopedDevice::ScopedDevice(const Device& device) : device_(device), entered_(device.impl().enter()) {}

ScopedDevice::~ScopedDevice() {
  if (entered_) device_.impl().leave();
}

TraceRange::TraceRange(const Device& device, const char* name) : device_(device.impl()) { device_.begin_trace(name); }

TraceRange::~TraceRange() { device_.end_trace(); }

}  // namespace yoke::detail
