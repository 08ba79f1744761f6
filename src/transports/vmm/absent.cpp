#include "transports/vmm/vmm.hpp"

namespace yoke::detail {

TransportKind vmm_transport() { return absent_transport("vmm", "this build has no CUDA"); }

}  // namespace yoke::detail
