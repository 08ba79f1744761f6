#include <cstdint>

#include <yoke/core/size.hpp>

#include "backends/gpu/hip/platform.hpp"

namespace yoke::gpu::hip {

Platform platform() { return {"AMD", "the HIP compiler", GpuLibraries::rocm}; }

detail::GpuTraits core_traits(const Gpu& gpu) {
  api::Properties properties{};
  gpu.call(api::get_properties, &properties, gpu.ordinal());
  const bool is_instinct = properties.warpSize == 64;
  // Such as "gfx90a:sramecc+:xnack-".
  return {.architecture = std::stoi(std::string(properties.gcnArchName).substr(3), nullptr, 16),
          .shared_bytes = static_cast<int>(properties.sharedMemPerBlock),
          .double_slowdown = is_instinct ? 1 : 32,
          .lanes = properties.warpSize,
          .issue_cycles = is_instinct ? 4 : 1,
          .copies_asynchronously = false};
}

/// The driver assigns a mask's bits to the GPU's dies and engines round-robin, so consecutive bits are spread evenly.
Partition make_partition(const std::shared_ptr<Gpu>& gpu, int first, int count) {
  constexpr int word_bits = 32;
  std::vector<std::uint32_t> mask(ceil_div(gpu->attribute(hipDeviceAttributeMultiprocessorCount), word_bits));
  for (int unit = first; unit < first + count; ++unit) mask[unit / word_bits] |= 1U << unit % word_bits;
  return {count, [gpu, mask](int /*priority*/) {  // a stream with a mask has no priority
            hipStream_t stream = nullptr;
            gpu->call(YOKE_GPU_CALL(ExtStreamCreateWithCUMask), &stream, mask.size(), mask.data());
            return stream;
          }};
}

// On AMD's GPUs a kernel can use all the shared memory without opting in.
void allow_shared_memory(const Gpu& /*gpu*/, const void* /*kernel*/, int /*bytes*/) {}
void allow_shared_memory(const Gpu& /*gpu*/, hipFunction_t /*kernel*/, int /*bytes*/) {}

}  // namespace yoke::gpu::hip
