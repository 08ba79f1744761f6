#pragma once

#include "comm/team_impl.hpp"

namespace yoke::detail {

/// Kernels that store into other ranks' memory, which the driver's virtual memory calls have mapped.
TransportKind vmm_transport();

}  // namespace yoke::detail
