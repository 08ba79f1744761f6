#pragma once

// What sharing a GPU's memory with other libraries needs of CUDA.

#include <yoke/runtime/device.hpp>

namespace yoke::python {

/// The number by which other libraries of this process know the GPU.
int cuda_ordinal(const Device& device);

/// Waits for all work on the GPU, in any library's streams. Does nothing for other devices.
void await_other_libraries(const Device& device);

}  // namespace yoke::python
