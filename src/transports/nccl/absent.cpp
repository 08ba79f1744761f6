#include "transports/nccl/nccl.hpp"

namespace yoke::detail {

TransportKind nccl_transport() {
  return absent_transport("nccl",
                          "this build has no NCCL; build again with CUDA, and with NCCL_ROOT set or NVIDIA's wheel "
                          "installed, or with HIP and RCCL");
}

}  // namespace yoke::detail
