#pragma once

namespace yoke {

/// This process's rank among those that `mpirun` or `srun` started, or 0. Unlike making a team, it does not wait for
/// the other ranks.
[[nodiscard]] int launched_rank();

}  // namespace yoke
