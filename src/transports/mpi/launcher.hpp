#pragma once

// How this process was started, as far as the environment tells.

#include <yoke/core/deadline.hpp>

namespace yoke::detail {

struct Launch {
  enum class By { nothing, open_mpi, srun, other };

  By by = By::nothing;
  int ranks = 0;  ///< 0 for an ordinary process: one that is the only task of its `srun`, or has YOKE_ALONE=1
  int rank = 0;
  bool is_set_apart = false;  ///< YOKE_ALONE has detached it from other ranks
};

Launch this_launch();

/// Ends each message that refuses a launch.
inline constexpr const char* how_to_run_apart = "to run each process by itself, set YOKE_ALONE=1";

/// How long a rank that has failed waits for rank 0 to fail too. Open MPI takes two seconds to end a job.
inline constexpr Seconds last_words_patience(3);

/// For a rank that has failed, and cannot reach the others: whether it leaves the report to rank 0.
bool defers_to_rank_zero();

}  // namespace yoke::detail
