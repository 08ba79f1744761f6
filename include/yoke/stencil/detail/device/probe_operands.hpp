#pragma once

// A probe's marks name a functor's parameters by position. These numbers name the other things that it reads and
// writes.

#include <yoke/stencil/detail/device/sweep_args.hpp>

namespace yoke::detail {

/// A larger cell would not fit in a thread's registers, so its stage has no probe.
inline constexpr int max_probed_words = 32;

/// Marks are numbered from an unlikely constant, so that the compiler does not share their registers with the functor's
/// own constants.
inline constexpr int first_mark = 0x796b0000;

inline constexpr int probed_stray = max_operands;
inline constexpr int tally_members = 3;

/// One member of the Tally of the reduction at that position, in the order of their declaration.
YOKE_FUNCTION constexpr int probed_tally(int position, int member) {
  return probed_stray + 1 + tally_members * position + member;
}

}  // namespace yoke::detail
