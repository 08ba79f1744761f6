#pragma once

namespace yoke::detail {

/// The number of GPU threads that run in lockstep and can exchange values without going through memory. On hardware
/// with 64 lanes, each half counts as a warp, except in kernels that are compiled at run time.
inline constexpr int warp_lanes = 32;
/// The mask by which a whole warp takes part in a shuffle or a vote.
inline constexpr unsigned all_warp_lanes = ~0U;

}  // namespace yoke::detail
