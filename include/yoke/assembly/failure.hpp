#pragma once

#include <string_view>

namespace yoke {

/// Whether this process should print `error`. Call it when the program is about to exit with that error, and has
/// destroyed its teams. Under `mpirun` or `srun` it returns false on a rank whose error rank 0 has too, so that the job
/// prints it once. It passes a message on MPI_COMM_WORLD, for which the other ranks may wait three seconds.
[[nodiscard]] bool should_report(std::string_view error);

}  // namespace yoke
