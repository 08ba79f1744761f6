#pragma once

#include <span>

#include "backends/gpu/gpu.hpp"

namespace yoke::gpu {

// Both take boxes that have been through `simplified`, and need the GPU to be current.
void copy_by_engine(const Gpu& gpu, const BoxCopy& box, api::Stream stream);
void copy_by_kernel(const Gpu& gpu, std::span<const BoxCopy> boxes, api::Stream stream);

}  // namespace yoke::gpu
