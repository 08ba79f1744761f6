#include <yoke/core/error.hpp>
#include <yoke/mpi.hpp>

#include "assembly/teams.hpp"
#include "transports/mpi/group.hpp"

namespace yoke {
namespace {

std::shared_ptr<ProcessGroup> group_of(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) throw InputError("cannot make a team of MPI_COMM_NULL");
  return std::make_shared<detail::MpiGroup>(comm);
}

}  // namespace

Team all_devices(MPI_Comm comm, std::string_view choice) { return detail::assemble_ranks(choice, group_of(comm)); }

Team make_team(MPI_Comm comm, const Device& device) {
  return detail::assemble_team({device}, {device}, group_of(comm));
}

}  // namespace yoke
