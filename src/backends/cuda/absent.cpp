#include <yoke/core/error.hpp>

#include "backends/cuda/cuda.hpp"

namespace yoke::cuda {

std::shared_ptr<detail::Backend> open() {
  throw Unavailable("this build has no cuda back end; install the CUDA toolkit, 12.8 or later, and build yoke again");
}

}  // namespace yoke::cuda
