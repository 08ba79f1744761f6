#pragma once

namespace yoke::detail {

/// The number of ranks that `mpirun` or `srun` started, as far as the environment tells, or 0 if neither did.
int launched_ranks();

}  // namespace yoke::detail
