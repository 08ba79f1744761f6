#include <yoke/core/error.hpp>

#include "plain.hpp"
#include "plain_stencils.hpp"

namespace yoke::bench {

const PlainKernels& plain_gpu_kernels() { throw Unavailable("the GPU baselines need a build with CUDA"); }

void plain_step(Stencil /*stencil*/, PlainArrays& /*arrays*/, const Stream& /*stream*/) { plain_gpu_kernels(); }

}  // namespace yoke::bench
