#include "transports/nvshmem/nvshmem.hpp"

namespace yoke::detail {

TransportKind nvshmem_transport() {
  return absent_transport(
      "nvshmem",
      "this build has no NVSHMEM; build again with CUDA, and with NVSHMEM_ROOT set or NVIDIA's wheel installed");
}

}  // namespace yoke::detail
