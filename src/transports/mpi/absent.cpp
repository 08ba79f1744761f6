#include "transports/mpi/mpi.hpp"

namespace yoke::detail {

TransportKind mpi_transport() {
  return absent_transport("mpi", "this build has no MPI; install Open MPI or MPICH and build again");
}

std::shared_ptr<ProcessGroup> join_launched_ranks() { return nullptr; }

}  // namespace yoke::detail
