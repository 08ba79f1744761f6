#pragma once

#include "comm/team_impl.hpp"

namespace yoke::detail {

/// NCCL's send and receive. The library is loaded on first use.
TransportKind nccl_transport();

}  // namespace yoke::detail
