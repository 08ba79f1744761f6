#include <yoke/core/error.hpp>

#include "stencil/compile/compiler.hpp"

namespace yoke::detail {

std::string compiler_settings(int /*architecture*/) {
  throw Unavailable(
      "fusing it needs NVRTC, which yoke was built without; install NVIDIA's cuda-nvrtc-dev package, and "
      "build yoke again");
}

CompiledKernel compile_kernel(const std::string& /*source*/, int architecture, const CompilerRequest& /*request*/) {
  return {.log = compiler_settings(architecture)};
}

}  // namespace yoke::detail
