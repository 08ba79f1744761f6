#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "transports/mpi/launcher.hpp"

namespace yoke::detail {
namespace {

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

/// An mpirun within a Slurm job passes Slurm's variables on, so mpirun's own variables are checked first.
Launch read_launch() {
  if (const int ranks = number_in("OMPI_COMM_WORLD_SIZE"); ranks > 0)
    return {Launch::By::open_mpi, ranks, number_in("OMPI_COMM_WORLD_RANK")};
  if (const int on_host = number_in("MPI_LOCALNRANKS"); on_host > 0) {  // MPICH's launcher may set nothing else
    return {Launch::By::other, std::max(on_host, number_in("PMI_SIZE")),
            std::max(number_in("PMI_RANK"), number_in("PMI_ID"))};
  }
  if (const int tasks = number_in("SLURM_STEP_NUM_TASKS"); tasks > 0 && number_in("PMI_SIZE") <= tasks)
    return {Launch::By::srun, tasks > 1 ? tasks : 0, number_in("SLURM_PROCID")};
  if (const int ranks = number_in("PMI_SIZE"); ranks > 0) return {Launch::By::other, ranks, number_in("PMI_RANK")};
  return {};
}

}  // namespace

Launch this_launch() {
  const Launch launch = read_launch();
  const char* const alone = std::getenv("YOKE_ALONE");
  if (alone == nullptr || std::string_view(alone).empty() || std::string_view(alone) == "0") return launch;
  return {.by = launch.by, .is_set_apart = launch.ranks > 1};
}

bool defers_to_rank_zero() {
  const Launch launch = this_launch();
  if (launch.rank == 0) return false;
  // Open MPI kills this rank if rank 0 fails too, so a rank that survives the wait must report. Other launchers may
  // kill rank 0 as soon as this rank exits, so wait for rank 0 to print, and leave the report to it.
  const bool is_ended_anyway = launch.by == Launch::By::open_mpi;
  std::this_thread::sleep_for(is_ended_anyway ? last_words_patience : Seconds(1));
  return !is_ended_anyway;
}

}  // namespace yoke::detail
