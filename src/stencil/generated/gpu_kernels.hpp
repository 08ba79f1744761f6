#pragma once

// The GPU kernels of generated stages. NVRTC makes them from the templates that nvcc uses for any other stage. Each is
// compiled once in a process, and kept on disk.

#include <span>
#include <string_view>

#include "stencil/generated/stage.hpp"

namespace yoke::detail {

/// The GPU kernels of any stage. Those of a generated stage are compiled and loaded on first use.
const GpuKernels& gpu_kernels_of(const StageKernels& stage, const Device& device);

/// The PTX of a generated stage's probe. Stages with equal sources get the same address, which stays valid.
std::string_view generated_probe(const StageKernels& stage, int architecture);

/// Compiles all the kernels of these generated stages, several at a time. It needs no GPU. Throws Unavailable if it
/// cannot.
void compile_generated(std::span<const std::shared_ptr<StageKernels>> stages, int architecture);

}  // namespace yoke::detail
