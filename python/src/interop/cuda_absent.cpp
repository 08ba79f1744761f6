#include <yoke/core/error.hpp>

#include "interop/cuda.hpp"

namespace yoke::python {

int cuda_ordinal(const Device& /*device*/) { throw Unavailable("this build has no CUDA"); }

void await_other_libraries(const Device& /*device*/) {}

}  // namespace yoke::python
