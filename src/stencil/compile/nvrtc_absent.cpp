#include <yoke/core/error.hpp>

#include "stencil/compile/nvrtc.hpp"

namespace yoke::detail {

std::string nvrtc_settings(int /*architecture*/) {
  throw Unavailable(
      "fusing it needs NVRTC, which yoke was built without; install NVIDIA's cuda-nvrtc-dev package, and "
      "build yoke again");
}

CompiledKernel compile_with_nvrtc(const std::string& /*source*/, int architecture, const NvrtcRequest& /*request*/) {
  return {.log = nvrtc_settings(architecture)};
}

}  // namespace yoke::detail
