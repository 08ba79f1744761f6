#pragma once

#include "comm/team_impl.hpp"

namespace yoke::detail {

/// Copies on the devices' copy engines: direct where that works, else through pinned host memory.
TransportKind copy_transport();

}  // namespace yoke::detail
