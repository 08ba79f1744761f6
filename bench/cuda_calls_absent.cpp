#include <yoke/core/error.hpp>

#include "cuda_calls.hpp"

namespace yoke::bench {

const CudaCalls& cuda_calls() { throw Unavailable("the bare CUDA calls need a build with CUDA"); }

}  // namespace yoke::bench
