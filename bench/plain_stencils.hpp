#pragma once

// Baselines for `yoke bench stencils`: CUDA kernels as one writes them by hand, with one sweep in each pass. They leave
// the outer cells alone, so none pays for a periodic boundary.

#include <vector>

#include <yoke/core/index.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::bench {

enum class Stencil { seven_point, nine_point, jacobi, himeno, fdtd, wave, gray_scott, life };

struct PlainArrays {
  Index<3> size;               ///< with 1 on the leading axis in 2D
  std::vector<Buffer> fields;  ///< packed; the second copies of those that are replaced come last
  Buffer total;                ///< a double, which a reduction adds to
};

/// Issues one step to a GPU that is the current device.
void plain_step(Stencil stencil, PlainArrays& arrays, const Stream& stream);

}  // namespace yoke::bench
