// Choosing devices, the host's limits, and what is particular to the cpu back end.

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <future>
#include <latch>
#include <map>
#include <thread>

#include <unistd.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/comm/link_probe.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "conformance/support.hpp"
#include "runtime/host.hpp"

namespace yoke::test {
namespace {

/// A folder of files that lasts for one test.
class Files {
 public:
  explicit Files(const std::map<std::string, std::string>& files) {
    for (const auto& [path, text] : files) {
      std::filesystem::create_directories((root_ / path).parent_path());
      std::ofstream(root_ / path) << text;
    }
  }
  Files(const Files&) = delete;
  Files& operator=(const Files&) = delete;
  ~Files() { std::filesystem::remove_all(root_); }

  [[nodiscard]] std::string root() const { return root_; }

 private:
  std::filesystem::path root_ = testing::TempDir() + "yoke-runtime-" + std::to_string(getpid());
};

TEST(Choice, EqualChoicesGiveEqualDevices) {
  EXPECT_TRUE(devices("cpu") == devices(" cpu:0/1 "));
  const std::vector<Device> parts = devices("cpu/5");
  EXPECT_TRUE(parts == devices("cpu:0 / 5"));
  ASSERT_EQ(parts.size(), 5);
  EXPECT_EQ(parts[2].label(), "cpu[2/5]");
  EXPECT_FALSE(devices().empty());
}

TEST(Choice, AWrongChoiceNamesItsFault) {
  const std::map<std::string, std::string> faults{
      {"", "use auto, cuda"},
      {"tpu", "devices \"tpu\": use auto, cuda"},
      {"cpu/0", "1 to 1024 parts, not 0"},
      {"cpu/1025", "1 to 1024 parts, not 1025"},
      {"cpu/-1", "\"-1\" is not a number of parts"},
      {"cpu/99999999999999999999", "is not a number of parts"},
      {"cpu/2/2", "\"2/2\" is not a number of parts"},
      {"cuda:", "\"\" is not a device's number"},
      {"cuda:0,x", "\"x\" is not a device's number"},
      {"cuda:1,1", "device 1 is listed twice"},
      {"cpu:1", "there is no device 1"},
      {"sim", "name a topology file"},
      {"sim:/no/such/file", "/no/such/file"},
  };
  for (const auto& fault : faults) {
    EXPECT_TRUE(throws<InputError>([&] { devices(fault.first); }, fault.second)) << fault.first;
  }
}

TEST(Choice, AnAbsentBackEndSaysWhy) {
  for (const BackendStatus& backend : backends()) {
    ASSERT_NE(backend.devices.empty(), backend.reason.empty()) << backend.name;
    if (backend.reason.empty()) continue;
    EXPECT_TRUE(throws<Unavailable>([&] { devices(backend.name); }, backend.reason));
  }
}

TEST(Choice, ASimulationComesFromAFile) {
  Machine machine(3);
  machine.link(0, 2).peer_access = false;
  const Files files({{"a,b:c/machine.json", to_json(machine)}});
  const std::vector<Device> chosen = devices("sim:" + files.root() + "/a,b:c/machine.json");
  EXPECT_TRUE(Simulation::of(chosen.at(2))->machine() == machine);
  EXPECT_FALSE(Simulation::of(devices("cpu").front()));
}

constexpr const char* meminfo = "MemTotal:  16 kB\nMemFree:  1 kB\nMemAvailable:  8 kB\n";

TEST(Host, TheTightestAncestorOfAUnifiedControlGroupBinds) {
  const Files files({{"proc/meminfo", meminfo},
                     {"proc/self/cgroup", "0::/job/step\n"},
                     {"sys/fs/cgroup/job/step/memory.max", "max\n"},
                     {"sys/fs/cgroup/job/step/cpu.max", "max 100000\n"},
                     {"sys/fs/cgroup/job/memory.max", "5000\n"},
                     {"sys/fs/cgroup/job/memory.current", "3000\n"},
                     {"sys/fs/cgroup/job/memory.stat", "anon 2500\ninactive_file 400\nactive_file 100\n"},
                     {"sys/fs/cgroup/job/cpu.max", "250000 100000\n"}});
  EXPECT_EQ(detail::host_total_bytes(files.root()), 5000);
  EXPECT_EQ(detail::host_available_bytes(files.root()), 2500);
  EXPECT_EQ(detail::within_cpu_quota(64, files.root()), 3);
  EXPECT_EQ(detail::within_cpu_quota(2, files.root()), 2);
}

TEST(Host, OlderControlGroupsBindToo) {
  const Files files({{"proc/meminfo", meminfo},
                     {"proc/self/cgroup", "5:cpuset:/other\n4:memory:/box\n3:cpu,cpuacct:/box\n"},
                     {"sys/fs/cgroup/memory/box/memory.limit_in_bytes", "9223372036854771712\n"},
                     {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                     {"sys/fs/cgroup/cpu/box/cpu.cfs_quota_us", "400000\n"},
                     {"sys/fs/cgroup/cpu/box/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(detail::host_available_bytes(files.root()), 8192);
  EXPECT_EQ(detail::within_cpu_quota(64, files.root()), 4);
}

TEST(Host, UlimitBindsAddressesButNotThePagesBehindThem) {
  for (const auto& [limit, free] : {std::pair{"Max address space         7168   unlimited   bytes\n", 2048},
                                    {"Max data size             7168   unlimited   bytes\n", 6144}}) {
    const Files files({{"proc/meminfo", meminfo},
                       {"proc/self/limits", limit},
                       {"proc/self/status", "VmPeak:\t 6 kB\nVmSize:\t 5 kB\nVmData:\t 1 kB\n"}});
    EXPECT_EQ(detail::host_total_bytes(files.root()), 7168);
    EXPECT_EQ(detail::host_available_bytes(files.root()), free);
    EXPECT_TRUE(detail::host_has_pages_for(8192, files.root()));
    EXPECT_FALSE(detail::host_has_pages_for(8193, files.root()));
  }
}

/// Expects an error from `use` on a handle that was moved from, and none once it has been assigned to.
template <class Handle>
void expect_refused_after_a_move(Handle handle, const std::string& type, const auto& use) {
  Handle taker = std::move(handle);
  // NOLINTNEXTLINE(bugprone-use-after-move): that is what is tested
  EXPECT_TRUE(throws<InputError>([&] { use(handle); }, "this " + type + " was moved from"));
  handle = std::move(taker);
  EXPECT_NO_THROW(use(handle));
}

TEST(Handles, RefuseUseAfterAMove) {
  const Device cpu = devices("cpu").front();
  const Stream stream(cpu);
  expect_refused_after_a_move(cpu, "Device", [](const Device& moved) { return moved.label(); });
  expect_refused_after_a_move(cpu, "Device", [](const Device& moved) { return Buffer(moved, 8); });
  expect_refused_after_a_move(stream, "Stream", [](const Stream& moved) { moved.sync(); });
  expect_refused_after_a_move(stream, "Stream", [&](const Stream& moved) { return Buffer(MemoryPool(cpu), 8, moved); });
  expect_refused_after_a_move(Event(cpu), "Event", [](const Event& moved) { moved.sync(); });
  expect_refused_after_a_move(Event(cpu), "Event", [&](const Event& moved) { stream.wait(moved); });
  expect_refused_after_a_move(MemoryPool(cpu), "MemoryPool",
                              [&](const MemoryPool& moved) { return Buffer(moved, 8, stream); });
  const Simulation simulation(Machine(2, Link::pcie(true)));
  expect_refused_after_a_move(simulation, "Simulation", [](const Simulation& moved) { return moved.devices(); });
  expect_refused_after_a_move(simulation, "Simulation", [](const Simulation& moved) { return moved.waits(); });
  expect_refused_after_a_move(make_team({cpu}), "Team", [](const Team& moved) { return moved.size(); });
  expect_refused_after_a_move(LinkProbe(4096), "LinkProbe",
                              [&](LinkProbe& moved) { return moved.check(cpu, cpu, Mechanism::copy); });
}

TEST(Cpu, PartitionsShareOutTheThreadsAndStayInTheMask) {
  const int whole = devices("cpu").front().info().processors;
  const std::vector<int> mask = detail::allowed_cpus();
  for (const int count : {2, 3, whole + 1}) {
    int total = 0;
    for (const Device& part : devices("cpu/" + std::to_string(count))) {
      total += part.info().processors;
      std::vector<int> bound;
      detail::launch(Stream(part), {"look", 1, [&](std::int64_t) { bound = detail::allowed_cpus(); }});
      EXPECT_TRUE(!bound.empty() && std::ranges::includes(mask, bound));
    }
    EXPECT_EQ(total, std::max(whole, count));
  }
}

/// Runs in a fresh process, whose hwloc takes the two CPUs for two nodes.
bool threads_follow_their_nodes(int first, int second) {
  const std::string layout = "pack:2 [numa] pu:1(indexes=" + std::to_string(first) + "," + std::to_string(second) + ")";
  setenv("HWLOC_SYNTHETIC", layout.c_str(), 1);
  setenv("HWLOC_THISSYSTEM", "1", 1);
  const std::vector<Device> nodes = Simulation([] {
                                      Machine machine(2);
                                      for (const int index : {0, 1}) machine.device(index).numa_node = index;
                                      return machine;
                                    }())
                                        .devices();
  nodes[0].bind_this_thread();
  bool right = detail::allowed_cpus() == std::vector{first};
  std::thread([&] {
    nodes[1].bind_this_thread();  // outside the mask that it inherited
    right = right && detail::allowed_cpus() == std::vector{first};
  }).join();
  nodes[1].bind_this_thread();
  return right && detail::allowed_cpus() == std::vector{second};
}

TEST(NumaDeathTest, AThreadMovesToItsDevicesNodeWithinItsInheritedMask) {
  const std::vector<int> cpus = detail::allowed_cpus();
  if (cpus.size() < 2) GTEST_SKIP() << "needs two CPUs";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::_Exit(threads_follow_their_nodes(cpus[0], cpus[1]) ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST(Cpu, AllOfADevicesThreadsWorkOnOneKernel) {
  const Stream stream(devices("cpu").front());
  const int threads = stream.device().info().processors;
  std::latch together(threads);
  std::vector<std::atomic<int>> runs(1000 + threads);
  detail::launch(stream, {"meet", std::ssize(runs), [&](std::int64_t task) {
                            if (task < threads) together.arrive_and_wait();
                            ++runs[task];
                          }});
  stream.sync();
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), runs.size());
}

TEST(Cpu, AStuckStreamHoldsUpOnlyThoseThatWaitForIt) {
  const Device device = devices("cpu").front();
  const Stream stuck(device);
  const Stream follower(device);
  const Stream free(device);
  std::promise<void> gate;
  detail::launch(stuck, {"gate", 1, [opened = gate.get_future().share()](std::int64_t) { opened.wait(); }});
  const Event event = stuck.record();
  follower.wait(event);
  const Event earlier = Event::combine({&event, 1});
  detail::launch(free, {"free", 100, [](std::int64_t) {}});
  free.record(event);
  event.sync();

  EXPECT_FALSE(stuck.is_done() || earlier.is_done());
  EXPECT_TRUE(throws<Timeout>([&] { follower.sync(Seconds(0.001)); }, "cpu did not finish"));
  gate.set_value();
  follower.sync();
  EXPECT_TRUE(earlier.is_done());
}

TEST(Cpu, AKernelMayHoldTheLastHandleToItsStream) {
  std::promise<void> gate;
  std::promise<void> gone;
  {
    const Stream stream(devices("cpu").front());
    struct Held {
      std::shared_ptr<std::promise<void>> signal;  // destroyed after the buffer
      Buffer buffer;
    };
    const auto held = std::make_shared<Held>(Held{{&gone, [](std::promise<void>* signal) { signal->set_value(); }},
                                                  Buffer(MemoryPool(stream.device()), 8, stream)});
    detail::launch(stream, {"hold", 1, [held, opened = gate.get_future().share()](std::int64_t) { opened.wait(); }});
  }
  const std::future<void> destroyed = gone.get_future();
  gate.set_value();
  EXPECT_EQ(destroyed.wait_for(std::chrono::seconds(30)), std::future_status::ready);
}

TEST(Cpu, WrappedMemoryBelongsToItsDeviceWhileItIsWrapped) {
  const Device device = devices("cpu/2").back();
  Bytes memory(100);
  {
    const Buffer wrapped = Buffer::wrap(device, memory.data(), memory.size());
    Buffer::wrap(device, &memory[10], 10) = {};
    EXPECT_TRUE(pointer_info(&memory[15]).device == device);
    fill_bytes(wrapped.data(), std::byte{3}, 100, Stream(device));
  }
  EXPECT_EQ(memory, Bytes(100, 3));
  EXPECT_EQ(pointer_info(&memory[15]).kind, MemoryKind::pageable);
}

}  // namespace
}  // namespace yoke::test
