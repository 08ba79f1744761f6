#pragma once

namespace yoke::detail {

/// The threads of a GPU that run in step, and can exchange values without memory. Where the hardware has 64 lanes,
/// each half of them is a warp to all but the kernels that are compiled at run time.
inline constexpr int warp_lanes = 32;
/// The mask by which a whole warp takes part in a shuffle or a vote.
inline constexpr unsigned all_warp_lanes = ~0U;

}  // namespace yoke::detail
