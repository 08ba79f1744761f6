#include "backends/gpu/hip/platform.hpp"

namespace yoke::gpu::hip {

Platform platform() { return {"NVIDIA", "nvcc", GpuLibraries::cuda}; }

/// Reports the shared memory of gfx90a and gfx942, so that kernels get the shapes that they would have on AMD's GPUs.
detail::GpuTraits core_traits(const Gpu& gpu) {
  return {.architecture = 10 * gpu.attribute(hipDeviceAttributeComputeCapabilityMajor) +
                          gpu.attribute(hipDeviceAttributeComputeCapabilityMinor),
          .shared_bytes = 64 << 10,
          .copies_asynchronously = false};
}

/// This platform has no masks, so the parts' streams share all the multiprocessors.
Partition make_partition(const std::shared_ptr<Gpu>& /*gpu*/, int /*first*/, int count) { return {count}; }

void allow_shared_memory(const Gpu& gpu, const void* kernel, int bytes) {
  gpu.call(YOKE_GPU_CALL(FuncSetAttribute), kernel, hipFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

void allow_shared_memory(const Gpu& gpu, hipFunction_t kernel, int bytes) {
  gpu.check(hipCUResultTohipError(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes)),
            "cuFuncSetAttribute");
}

}  // namespace yoke::gpu::hip
