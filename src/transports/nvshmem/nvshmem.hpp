#pragma once

#include "comm/team_impl.hpp"

namespace yoke::detail {

/// Kernels that put through NVSHMEM. Its module is loaded on first use.
TransportKind nvshmem_transport();

}  // namespace yoke::detail
