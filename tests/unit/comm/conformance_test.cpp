// Every transport with every flag, on the devices that YOKE_TEST_DEVICES names. It also runs under mpirun.

#include <cstdlib>
#include <numeric>
#include <optional>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <yoke/assembly/team.hpp>
#include <yoke/comm/detail/transport.hpp>
#include <yoke/core/error.hpp>

#include "unit/comm/trial.hpp"

namespace yoke::test {
namespace {

struct Variant {
  const char* name;
  const char* model;
  ModelFlags flags;
};

std::string from_environment(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

class Conformance : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override {
    const Model& model = find_model(GetParam().model);
    team_ = all_devices(from_environment("YOKE_TEST_DEVICES", "cpu/4"));
    if (model.driver == Driver::process_per_device && team_->local_devices().size() > 1) {
      team_ = make_team({team_->local_devices().front()});
    }
    const std::string obstacle = team_->obstacle(model, GetParam().flags);
    if (!obstacle.empty()) GTEST_SKIP() << obstacle;
    transport_ = team_->transport(model, GetParam().flags);
    if (team_->first_local() == 0) fmt::print("{} devices, by {}\n", team_->size(), transport_->describe());
  }

  void check_random_plans() {
    std::vector<Issue> ways{Issue::one_thread, Issue::thread_per_device};
    const bool on_gpus = team_->local_devices().front().info().libraries != GpuLibraries::none;
    for (const Model& model : models()) {
      if (on_gpus && model.graphs && model.transport == find_model(GetParam().model).transport) {
        ways.push_back(Issue::graph);
      }
    }
    unsigned seed = 0;
    for (int repeat = std::stoi(from_environment("YOKE_TEST_REPEATS", "3")); repeat > 0; --repeat) {
      for (const Issue issue : ways) {
        for (const bool opened : {true, false}) {
          EXPECT_EQ(run_trial(*team_, *transport_, {.seed = ++seed, .opened = opened, .issue = issue}), "")
              << "seed " << seed << ", opened " << opened << ", issue " << static_cast<int>(issue);
        }
      }
    }
  }

  void check_running_out_of_memory() {
    std::vector<std::size_t> bytes(team_->size(), 1024);
    bytes.back() = std::size_t{1} << 46;
    try {
      team_->processes().collectively("allocating", [&] { std::ignore = transport_->allocate(bytes); });
      ADD_FAILURE() << "64 TiB were allocated";
    } catch (const OutOfMemory& error) {
      EXPECT_GE(error.needed_bytes(), bytes.back());
      EXPECT_LT(error.free_bytes(), bytes.back());
    }
  }

  /// Larger than NVSHMEM's default heap, on a GPU.
  void check_growing_allocations() {
    const bool on_gpus = team_->local_devices().front().info().libraries != GpuLibraries::none;
    team_->processes().collectively("allocating", [&] {
      for (const std::size_t size : {std::size_t{1000}, std::size_t{on_gpus ? 1500U : 2U} << 20}) {
        const auto memory = transport_->allocate(std::vector(team_->size(), size));
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory->data(0)) % 256, 0U);
        const Stream stream(team_->local_devices().front());
        fill_bytes(memory->data(0), std::byte{1}, size, stream);
        stream.sync();
      }
    });
  }

  void check_all_gather() {
    team_->processes().collectively("gathering", [&] {
      for (const int count : {1, 5, 100'000, 3}) {
        std::vector<double> wanted(static_cast<std::size_t>(count) * team_->size());
        std::iota(wanted.begin(), wanted.end(), count + 0.5);
        const auto mine = std::span(wanted).subspan(static_cast<std::size_t>(count) * team_->first_local(), count);
        EXPECT_TRUE(transport_->all_gather(mine) == wanted) << count << " values";
      }
    });
  }

  std::optional<Team> team_;
  std::shared_ptr<detail::Transport> transport_;
};

// One case for each transport, because some take a second to start.
TEST_P(Conformance, Holds) {
  check_running_out_of_memory();
  check_growing_allocations();
  check_random_plans();
  if (GetParam().flags.use_mc_red) check_all_gather();
}

INSTANTIATE_TEST_SUITE_P(
    Transports, Conformance,
    testing::ValuesIn(std::vector<Variant>{
        {"copy", "multi_threaded_copy"},
        {"copy_nop2p", "single_threaded_copy", {.nop2p = true}},
        {"peer_store", "multi_threaded_p2p"},
        {"managed", "multi_threaded_um"},
        {"mpi", "mpi"},
        {"nccl", "nccl"},
        {"nccl_registered", "nccl", {.user_buffer_reg = true}},
        {"nvshmem", "nvshmem"},
        {"nvshmem_blocks", "nvshmem", {.use_block_comm = true}},
        {"nvshmem_neighbours", "nvshmem", {.neighborhood_sync = true}},
        {"nvshmem_blocks_neighbours", "nvshmem", {.use_block_comm = true, .neighborhood_sync = true}},
        {"vmm", "multi_node_p2p"},
        {"vmm_multicast", "multi_node_p2p", {.use_mc_red = true}},
    }),
    [](const auto& variant) { return variant.param.name; });

}  // namespace
}  // namespace yoke::test
