#pragma once

// For programs that use MPI themselves. Link with MPI as usual.

#include <string_view>

#include <mpi.h>

#include <yoke/assembly/team.hpp>

namespace yoke {

// All ranks of `comm` call these. The communicator is duplicated, so the caller may free it. MPI is started, and
// finalised at exit, only if the program has not started it. A team may outlive MPI_Finalize, but not be used after it.

/// Each rank takes one of the devices that `choice` names on its node, by its order among that node's ranks in `comm`.
Team all_devices(MPI_Comm comm, std::string_view choice = "auto");

/// Each rank brings the device that it has chosen.
Team make_team(MPI_Comm comm, const Device& device);

}  // namespace yoke
