#include <cstdlib>
#include <initializer_list>

#include "transports/mpi/launcher.hpp"

namespace yoke::detail {
namespace {

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

}  // namespace

int launched_ranks() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const int ranks = number_in(variable); ranks > 0) return ranks;
  }
  // A single Slurm task, such as an interactive shell, is an ordinary process that may use all its devices.
  const int tasks = number_in("SLURM_STEP_NUM_TASKS");
  return tasks > 1 ? tasks : 0;
}

}  // namespace yoke::detail
