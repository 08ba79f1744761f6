#pragma once

#include "comm/team_impl.hpp"

namespace yoke::detail {

/// Managed memory with placement advice, and kernels that load from their neighbours.
TransportKind managed_transport();

}  // namespace yoke::detail
