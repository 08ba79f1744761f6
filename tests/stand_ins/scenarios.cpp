// Ranks on fake GPUs, for stand_ins_test.py: stand_in_scenarios SCENARIO. Rank 0 prints what came of it.

#include <map>

#include <fmt/format.h>

#include <yoke/comm/team.hpp>
#include <yoke/tune/tuner.hpp>

#include "comm/one_process.hpp"
#include "runtime/backend.hpp"
#include "transports/copy/copy.hpp"
#include "transports/mpi/group.hpp"
#include "transports/mpi/mpi.hpp"
#include "transports/nccl/nccl.hpp"
#include "transports/nvshmem/nvshmem.hpp"
#include "transports/peer_store/peer_store.hpp"
#include "transports/vmm/sharing.hpp"
#include "unit/fake_driver/fake.hpp"

namespace yoke::test {
namespace {

using namespace detail;

Team team_of(std::vector<Device> devices, std::shared_ptr<ProcessGroup> group) {
  auto team = std::make_shared<TeamImpl>();
  team->members = std::make_shared<Members>(std::move(devices), std::move(group));
  team->kinds = {copy_transport(), peer_store_transport(), absent_transport("managed", "not linked"), mpi_transport(),
                 nccl_transport(), nvshmem_transport(),    absent_transport("vmm", "not linked")};
  return Team(team);
}

/// Each rank sees only its own GPU.
Team ranks(bool are_slices = false) {
  auto world = std::make_shared<MpiGroup>(MPI_COMM_WORLD);
  fake::reset({.visible = {world->rank()}, .are_slices = are_slices});
  return team_of(gpu::open_with(fake::box_kernels())->devices(), std::move(world));
}

/// Choosing a model has it carry a pattern between neighbours, and checks that.
std::string chosen(const Team& team, std::string_view name = "auto") {
  constexpr std::array<DevicePair, 2> pairs{{{0, 1}, {1, 0}}};
  std::string outcome;
  for (int time = 0; time < 2; ++time) {
    try {
      const Model& model = team.choose_model(name, {}, pairs);
      outcome = fmt::format("{} by {}", model.name, team.transport(model, {})->describe());
    } catch (const Unavailable& refusal) {
      outcome = refusal.what();
    }
  }
  return outcome;
}

std::string tuned(const Team& team) {
  std::string names;
  for (const Model* model : tunable_models(team)) names += fmt::format("{} ", model->name);
  return names;
}

std::string tuned_in_one_process(bool are_partitions) {
  fake::reset();
  std::vector<Device> devices = gpu::open_with(fake::box_kernels())->devices();
  if (are_partitions) devices = devices[0].impl().backend().split(devices[0].impl(), 2)->devices();
  return tuned(team_of(devices, one_process()));
}

std::string share_memory() {
  const Team team = ranks();
  const int rank = team.first_local();
  const Sharing sharing(team.impl().members);
  const VmmHandle mine = create_memory(team.local_devices().front(), 1, sharing.type());
  try {
    const auto only = [](bool holds, int other) { return holds ? std::vector{other} : std::vector<int>{}; };
    return fmt::format("{} shared", sharing.share(mine, only(rank == 0, 1), only(rank == 1, 0)).size());
  } catch (const Unavailable& refusal) {
    return refusal.what();
  }
}

std::string run(const std::string& name) {
  const std::map<std::string, std::function<std::string()>> scenarios{
      {"auto", [] { return chosen(ranks()); }},
      {"mig", [] { return chosen(ranks(true)); }},
      {"mpi", [] { return chosen(ranks(), "mpi"); }},
      {"nccl", [] { return chosen(ranks(), "nccl"); }},
      {"nvshmem", [] { return chosen(ranks(), "nvshmem"); }},
      {"tuned_ranks", [] { return tuned(ranks()); }},
      {"tuned_gpus", [] { return tuned_in_one_process(false); }},
      {"tuned_partitions", [] { return tuned_in_one_process(true); }},
      {"vmm", share_memory},
  };
  return scenarios.at(name)();
}

}  // namespace
}  // namespace yoke::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);  // NCCL's stand-in uses it too
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const std::string outcome = yoke::test::run(argc > 1 ? argv[1] : "");
  if (rank == 0) fmt::print("{}\n", outcome);
  MPI_Finalize();
}
