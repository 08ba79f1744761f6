#pragma once

#include "comm/team_impl.hpp"

namespace yoke::detail {

/// Kernels that store into their neighbours' memory.
TransportKind peer_store_transport();

}  // namespace yoke::detail
