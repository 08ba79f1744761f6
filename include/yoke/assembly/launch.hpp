#pragma once

namespace yoke {

/// This process's number among those that `mpirun` or `srun` started, or 0. Unlike a team, it waits for no other.
[[nodiscard]] int launched_rank();

}  // namespace yoke
