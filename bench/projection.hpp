#pragma once

// What a cluster would add to a pass that one GPU has timed while it exchanged halos with itself. docs/scaling.md gives
// the assumptions.

#include <cstddef>

namespace yoke::bench {

/// The modelled seconds for each sweep, on the slowest of so many GPUs. Each sends two halos after `depth` sweeps.
double modelled_link_seconds(int devices, std::size_t halo_bytes, int depth);

}  // namespace yoke::bench
