#include <cstdlib>
#include <map>
#include <tuple>

#include <gtest/gtest.h>

#include "transports/mpi/launcher.hpp"

namespace yoke::detail {
namespace {

using By = Launch::By;

std::tuple<By, int, int> launch_with(const std::map<const char*, const char*>& variables) {
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  const Launch launch = this_launch();
  for (const auto& [name, value] : variables) unsetenv(name);
  return {launch.by, launch.ranks, launch.rank};
}

TEST(Launch, IsReadFromTheInnermostLauncher) {
  if (this_launch().by != By::nothing) GTEST_SKIP() << "a launcher has started this test";
  constexpr const char* tasks = "SLURM_STEP_NUM_TASKS";
  EXPECT_EQ(launch_with({{tasks, "4"}, {"SLURM_PROCID", "3"}}), std::tuple(By::srun, 4, 3));
  EXPECT_EQ(launch_with({{tasks, "1"}, {"PMI_SIZE", "1"}}), std::tuple(By::srun, 0, 0));
  EXPECT_EQ(launch_with({{tasks, "1"}, {"OMPI_COMM_WORLD_SIZE", "2"}, {"OMPI_COMM_WORLD_RANK", "1"}}),
            std::tuple(By::open_mpi, 2, 1));
  EXPECT_EQ(launch_with({{tasks, "2"}, {"MPI_LOCALNRANKS", "1"}, {"PMI_SIZE", "2"}, {"PMI_RANK", "1"}}),
            std::tuple(By::other, 2, 1));
  EXPECT_EQ(launch_with({{tasks, "2"}, {"MPI_LOCALNRANKS", "4"}, {"PMI_ID", "5"}}), std::tuple(By::other, 4, 5));
  EXPECT_EQ(launch_with({{tasks, "1"}, {"PMI_SIZE", "8"}, {"PMI_RANK", "6"}}), std::tuple(By::other, 8, 6));
  EXPECT_EQ(launch_with({{tasks, "4"}, {"SLURM_PROCID", "3"}, {"YOKE_ALONE", "true"}}), std::tuple(By::srun, 0, 0));
  EXPECT_EQ(launch_with({{tasks, "4"}, {"YOKE_ALONE", "0"}}), std::tuple(By::srun, 4, 0));
}

}  // namespace
}  // namespace yoke::detail
