#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/runtime/discover.hpp>
#include <yoke/topology/render.hpp>

#include "mock_nvml.hpp"
#include "runtime/discovery/wiring.hpp"

namespace yoke {
namespace {

/// The GPUs of two_sockets.xml: two on a switch, one on a switch below it, one on the same host bridge, one on another,
/// and one on the second socket.
constexpr std::array<unsigned, 6> buses{0x03, 0x04, 0x07, 0x10, 0x21, 0x8a};

/// hwloc reads a machine from XML, and NVML is a mock.
class Discovery : public testing::Test {
 protected:
  void SetUp() override {
    setenv("HWLOC_XMLFILE", YOKE_HWLOC_XML, 1);
    previous_ = set_notice_handler([this](std::string_view message) { notices_ += message; });
    mock_nvml() = {};
    for (const unsigned bus : buses) mock_nvml().gpus.push_back({.bus = bus});
  }

  void TearDown() override {
    unsetenv("HWLOC_XMLFILE");
    set_notice_handler(previous_);
    EXPECT_EQ(mock_nvml().sessions, 0);
  }

  static Machine unwired() {
    Machine machine(buses.size(), {.kind = LinkKind::node, .peer_access = true});
    for (int gpu = 0; gpu < machine.size(); ++gpu) {
      machine.device(gpu).pci_address = fmt::format("0000:{:02x}:00.0", buses.at(gpu));
    }
    return machine;
  }

  static std::string row(const Machine& machine, int from) {
    std::string names;
    for (int to = 0; to < machine.size(); ++to) names += short_name(machine.link(from, to)) + ' ';
    return names;
  }

  [[nodiscard]] const std::string& notices() const { return notices_; }

 private:
  std::string notices_;
  NoticeHandler previous_;
};

TEST_F(Discovery, FindsEachPciePathAndSharedSwitches) {
  Machine machine = unwired();
  detail::add_wiring(machine, GpuLibraries::cuda, YOKE_MOCK_NVML);
  EXPECT_EQ(row(machine, 0), "LOCAL PIX PXB PHB NODE SYS ");
  EXPECT_EQ(row(machine, 2), "PXB PXB LOCAL PHB NODE SYS ");
  EXPECT_EQ(machine.device(2).pcie_switch, 0);
  EXPECT_EQ(machine.device(3).pcie_switch, -1);
  EXPECT_EQ(notices(), "");
}

TEST_F(Discovery, TellsAmdsDirectLinksFromItsLongerRoutes) {
  Machine machine = unwired().select(std::vector{5, 3, 2, 1, 0});
  machine.link(4, 3).peer_access = false;
  detail::add_wiring(machine, GpuLibraries::rocm, YOKE_MOCK_AMD_SMI);
  EXPECT_EQ(row(machine, 3), "SYS PHB XGMI LOCAL XGMI4 ");
  EXPECT_EQ(machine.link(3, 4).gb_per_second(), 200);
  EXPECT_TRUE(machine.link(3, 4).peer_access && !machine.link(4, 3).peer_access);
  EXPECT_EQ(notices(), "");

  Machine with_a_stranger = unwired();
  detail::add_wiring(with_a_stranger, GpuLibraries::rocm, YOKE_MOCK_AMD_SMI);
  EXPECT_EQ(with_a_stranger.count_pairs(LinkKind::xgmi), 0);
  EXPECT_EQ(notices(), "AMD SMI failed to find the GPU at 0000:21:00.0: not found, so any XGMI link is taken for PCIe");
}

TEST_F(Discovery, CountsDirectLanesInTheOrderOfTheList) {
  mock_nvml().gpus[0].lanes = {0x04, MockNvml::inactive, 0x8a,
                               0x8a, MockNvml::on_cpu,   0x55};  // 0x55 is not in the list
  mock_nvml().gpus[1].lanes = {0x03, MockNvml::inactive, MockNvml::on_cpu};
  mock_nvml().gpus[5].lanes = {0x03, 0x03};
  Machine machine = unwired().select(std::array{5, 1, 0});
  machine.link(2, 0).peer_access = false;
  detail::add_wiring(machine, GpuLibraries::cuda, YOKE_MOCK_NVML);
  EXPECT_EQ(row(machine, 2), "NV2 NV1 LOCAL ");
  EXPECT_EQ(row(machine, 0), "LOCAL SYS NV2 ");
  EXPECT_FALSE(machine.switched());
  EXPECT_FALSE(machine.link(2, 0).peer_access);
  EXPECT_EQ(machine.device(1).pcie_switch, 0);  // though NVLink hides the path
}

TEST_F(Discovery, FindsSwitchesEvenHiddenOrPartitioned) {
  for (const int far_end : {MockNvml::on_switch, MockNvml::on_hidden_switch}) {
    for (MockNvml::Gpu& gpu : mock_nvml().gpus) gpu.lanes.assign(18, far_end);
    mock_nvml().gpus[1].lanes[3] = MockNvml::inactive;
    Machine machine = unwired();
    machine.link(0, 5).peer_access = false;
    detail::add_wiring(machine, GpuLibraries::cuda, YOKE_MOCK_NVML);
    EXPECT_TRUE(machine.switched());
    EXPECT_EQ(row(machine, 0), "LOCAL NV17 NV18 NV18 NV18 SYS ");
  }
}

TEST_F(Discovery, AMissingSourceCostsANoticeAndNotTheOther) {
  Machine machine = unwired();
  detail::add_wiring(machine, GpuLibraries::cuda, "libyoke-absent.so");
  EXPECT_EQ(machine.link(0, 1).kind, LinkKind::pix);
  detail::add_wiring(machine, GpuLibraries::cuda, "libm.so.6");
  mock_nvml().has_driver = false;
  detail::add_wiring(machine, GpuLibraries::cuda, YOKE_MOCK_NVML);

  mock_nvml() = {.gpus = {{0x66, {0x03}}, {0x03, {0x66}}}};
  machine = unwired().select(std::array{0, 1});
  detail::add_wiring(machine, GpuLibraries::cuda, YOKE_MOCK_NVML);
  machine.device(1).pci_address = "0000:66:00.0";
  detail::add_wiring(machine, GpuLibraries::cuda, YOKE_MOCK_NVML);
  EXPECT_EQ(row(machine, 0), "LOCAL NV1 ");
  for (const char* cause : {"cannot be loaded", "too old", "Driver Not Loaded", "find the GPU at 0000:04:00.0",
                            "hwloc does not see the PCI device 0000:66:00.0"}) {
    EXPECT_NE(notices().find(cause), std::string::npos) << cause;
  }
}

TEST(DiscoverMachine, PartitionsAreLocalAndTheirOrderCounts) {
  const std::vector<Device> parts = devices("cpu/3");
  const Machine machine = discover_machine(parts);
  EXPECT_EQ(machine.count_pairs(LinkKind::local), 3);
  EXPECT_TRUE(machine.link(2, 0).peer_access);
  EXPECT_EQ(machine.device(2).uuid, parts[2].info().uuid);
  const Machine reordered = discover_machine(std::array{parts[2], parts[0], parts[1]});
  EXPECT_TRUE(reordered == machine.select(std::array{2, 0, 1}));
  EXPECT_NE(reordered.fingerprint(), machine.fingerprint());
}

TEST(DiscoverMachine, SimulatedDevicesGiveTheirOwn) {
  const Machine machine = Machine::from_lane_matrix({{0, 1, 2}, {3, 0, 0}, {4, 5, 0}});
  const std::vector<Device> all = Simulation(machine).devices();
  EXPECT_TRUE(discover_machine(all) == machine);
  EXPECT_EQ(discover_machine(std::array{all[2], all[0]}).link(0, 1).lanes, 4);
}

TEST(DiscoverMachine, TheRealNvmlKnowsEachGpu) {
  const BackendStatus built = backends().front();
  if (built.devices.empty()) GTEST_SKIP() << "no GPU";
  Machine machine = discover_machine(built.devices);
  const Machine discovered = machine;
  detail::add_nvlinks(machine, "libnvidia-ml.so.1");  // discovery itself does not ask about a lone GPU
  EXPECT_TRUE(machine == discovered);
}

}  // namespace
}  // namespace yoke
