#include <yoke/core/error.hpp>

#include "plain.hpp"

namespace yoke::bench {

const PlainKernels& plain_gpu_kernels() { throw Unavailable("the GPU baselines need a build with CUDA"); }

}  // namespace yoke::bench
