#pragma once

#include "comm/team_impl.hpp"

namespace yoke::detail {

/// MPI's point-to-point messages: on device pointers where MPI is CUDA-aware, else through pinned memory.
TransportKind mpi_transport();

/// The group of all ranks, if `mpirun` or `srun` started this process, and otherwise null.
std::shared_ptr<ProcessGroup> join_launched_ranks();

/// For a process that is exiting with `error`: whether it can stay silent, because it is not rank 0 and rank 0 reports
/// the same error.
bool rank_zero_reports(std::string_view error);

}  // namespace yoke::detail
