#pragma once

#include <memory>

#include "backends/gpu/gpu.hpp"

namespace yoke::gpu {

std::size_t free_bytes(Gpu& gpu);
/// Null when the memory has run out.
void* allocate(Gpu& gpu, std::size_t bytes, MemoryKind kind);
void release(Gpu& gpu, void* data, MemoryKind kind);
std::unique_ptr<detail::PoolImpl> make_pool(const Device& device, MemoryKind kind);

}  // namespace yoke::gpu
