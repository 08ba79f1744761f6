#pragma once

// What differs between HIP's two platforms. NVIDIA's exists so that the back end can be tested on NVIDIA's GPUs.

#include "backends/gpu/gpu.hpp"

namespace yoke::gpu::hip {

struct Platform {
  std::string_view maker;
  std::string_view compiler;
  GpuLibraries libraries;
};

Platform platform();
/// As Gpu::core_traits.
detail::GpuTraits core_traits(const Gpu& gpu);
/// A partition of `count` multiprocessors, starting at `first`.
Partition make_partition(const std::shared_ptr<Gpu>& gpu, int first, int count);
/// Allows a kernel this much dynamic shared memory. The second form is for a kernel that was loaded from a module.
void allow_shared_memory(const Gpu& gpu, const void* kernel, int bytes);
void allow_shared_memory(const Gpu& gpu, hipFunction_t kernel, int bytes);

}  // namespace yoke::gpu::hip
