#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "transports/mpi/launcher.hpp"
#include "transports/mpi/mpi.hpp"

namespace yoke::detail {
namespace {

constexpr const char* reason =
    "this build has no MPI; put the mpicxx of Open MPI or MPICH on the PATH and build again, which for Python is to "
    "`pip install` yoke's source, not a wheel";

}  // namespace

TransportKind mpi_transport() { return absent_transport("mpi", reason); }

std::shared_ptr<ProcessGroup> join_launched_ranks() {
  if (const int ranks = this_launch().ranks; ranks > 1)
    throw Unavailable(fmt::format("cannot join {} ranks: {}; or {}", ranks, reason, how_to_run_apart));
  return nullptr;
}

bool rank_zero_reports(std::string_view /*error*/) { return defers_to_rank_zero(); }

}  // namespace yoke::detail
