#pragma once

#include <span>

#include "backends/cuda/gpu.hpp"

namespace yoke::cuda {

// Both take simplified boxes, and need the GPU to be current.
void copy_by_engine(const Gpu& gpu, const BoxCopy& box, cudaStream_t stream);
void copy_by_kernel(const Gpu& gpu, std::span<const BoxCopy> boxes, cudaStream_t stream);

}  // namespace yoke::cuda
