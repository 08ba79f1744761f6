#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "runtime/backend.hpp"
#include "runtime/registry.hpp"
#include "runtime/staging.hpp"

namespace yoke::detail {

void launch(const Stream& stream, HostKernel kernel) {
  if (kernel.tasks > 0) stream.impl().launch_host(std::move(kernel));
}

void launch(const Stream& stream, const GpuKernel& kernel, std::array<unsigned, 3> grid, std::span<void*> arguments) {
  if (grid[0] > 0 && grid[1] > 0 && grid[2] > 0) stream.impl().launch_gpu(kernel, grid, arguments);
}

void launch(const Stream& stream, const SyclKernel& kernel, std::span<const MemoryAccess> accesses) {
  for (const MemoryAccess& access : accesses) check_kernel_reaches(stream.device(), access.data);
  stream.impl().launch_sycl(kernel, accesses);
}

void check_kernel_reaches(const Device& device, const void* pointer) {
  // Only memory in yoke's registry is checked. Asking the driver about the rest would cost a query for each pointer.
  const auto location = find_listed(pointer);
  if (!location || reaches(device, pointer, *location)) return;
  throw DeviceError(
      fmt::format("{} has no access to this memory of {}; allocate it from a MemoryPool and enable access",
                  device.label(), location->owner->info().label));
}

void with_scratch(const Stream& stream, std::size_t bytes, const std::function<void(void*)>& issue) {
  Staging::of(stream).lend_scratch(stream.device(), bytes, issue);
}

int resident_blocks(const Device& device, const GpuKernel& kernel) { return device.impl().resident_blocks(kernel); }

GpuTraits gpu_traits(const Device& device) { return device.impl().gpu_traits(); }

const void* load_kernel(const Device& device, const std::string& code, const char* name) {
  return device.impl().load_kernel(code, name);
}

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
