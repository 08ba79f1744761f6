#pragma once

#include <yoke/core/error.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "conformance/support.hpp"
#include "runtime/backend.hpp"
#include "unit/fake_driver/fake.hpp"

namespace yoke::test {

inline std::vector<Device> open_devices() { return gpu::open_with(fake::box_kernels())->devices(); }

inline std::vector<Device> split(const Device& whole, int count) {
  return whole.impl().backend().split(whole.impl(), count)->devices();
}

/// Reads its one argument, a pointer.
inline detail::GpuKernel touching_kernel(std::size_t shared_bytes = 0, int static_shared_bytes = 0) {
  static fake::Kernel kernel{[](unsigned, void** arguments, std::vector<const void*>& pointers) {
    pointers.push_back(*static_cast<void**>(arguments[0]));
    return fake::Work([] {});
  }};
  kernel.shared_limits.clear();
  kernel.static_shared_bytes = static_shared_bytes;
  return {&kernel, {256, 1, 1}, shared_bytes};
}

inline void launch_on(const Stream& stream, const detail::GpuKernel& kernel, void* pointer) {
  std::array<void*, 1> arguments{&pointer};
  detail::launch(stream, kernel, {1, 1, 1}, arguments);
}

}  // namespace yoke::test
