#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace yoke {

/// What carries data between two devices. The PCIe kinds have nvidia-smi's names, nearest first.
enum class LinkKind : std::uint8_t {
  local,  ///< nothing: they are partitions of one device
  nvlink,
  xgmi,
  xelink,
  pix,   ///< one PCIe switch
  pxb,   ///< several PCIe switches
  phb,   ///< a PCIe host bridge
  node,  ///< two host bridges of one NUMA node
  sys,   ///< PCIe and the link between sockets
};

/// The enumerator's name.
std::string_view to_string(LinkKind kind);
/// Whether this kind bypasses PCIe and comes in lanes.
constexpr bool is_fabric(LinkKind kind) { return kind >= LinkKind::nvlink && kind <= LinkKind::xelink; }
constexpr bool is_pcie(LinkKind kind) { return kind >= LinkKind::pix; }

/// The bandwidth of one NVLink lane in one direction, in which plans count their cost.
inline constexpr double lane_gb_per_second = 25;

/// One direction between two devices.
struct Link {
  LinkKind kind = LinkKind::sys;
  int lanes = 0;  ///< of a fabric link, else 0. On a switched machine, these are the lanes of the port that it uses.
  bool peer_access = false;  ///< whether the first device can reach the memory of the second
  std::optional<double> measured_gb_per_second;

  /// The measured bandwidth if there is one. Otherwise a model, in units of `lane_gb_per_second`: 1 for each NVLink
  /// lane, 2 for each XGMI lane, 1/4 for each Xe Link lane, 1/2 for PCIe, and 40 within a device.
  [[nodiscard]] double gb_per_second() const;

  static Link nvlink(int lanes) { return {.kind = LinkKind::nvlink, .lanes = lanes, .peer_access = true}; }
  static Link pcie(bool peer_access) { return {.kind = LinkKind::phb, .peer_access = peer_access}; }
  friend bool operator==(const Link&, const Link&) = default;
};

/// What is known of one device. Text is empty, and a number is -1, where unknown.
struct MachineDevice {
  std::string name;  ///< the vendor's name for the model
  std::string uuid;
  std::string pci_address;
  int partition = 0;
  int partitions = 1;
  int numa_node = -1;
  int pcie_switch = -1;          ///< devices with the same number share an uplink to the host
  std::size_t memory_bytes = 0;  ///< 0 where unknown

  friend bool operator==(const MachineDevice&, const MachineDevice&) = default;
};

/// Devices, numbered from 0, and a directed link for each ordered pair of them. A plain value: nothing here asks a
/// driver. A device number that is out of range throws InputError.
class Machine {
 public:
  static constexpr int max_devices = 1024;

  /// Devices that are all joined by this link.
  explicit Machine(int devices, const Link& link = Link::pcie(true));
  /// PCIe devices, where `access[a][b]` says whether a can reach the memory of b. The diagonal is ignored.
  static Machine from_peer_matrix(const std::vector<std::vector<bool>>& access);
  /// Direct NVLink wiring with `lanes[a][b]` lanes from a to b. Where that is 0, PCIe without peer access.
  static Machine from_lane_matrix(const std::vector<std::vector<int>>& lanes);
  /// Devices that each have `lanes` NVLink lanes to one switch.
  static Machine on_switch(int devices, int lanes);

  [[nodiscard]] int size() const { return static_cast<int>(devices_.size()); }
  [[nodiscard]] const MachineDevice& device(int index) const { return devices_[checked(index)]; }
  [[nodiscard]] MachineDevice& device(int index) { return devices_[checked(index)]; }
  /// A device's link to itself is local, with access.
  [[nodiscard]] const Link& link(int from, int to) const { return links_[slot(from, to)]; }
  [[nodiscard]] Link& link(int from, int to) { return links_[slot(from, to)]; }
  /// Sets both directions.
  void connect(int a, int b, const Link& both_ways) { link(a, b) = link(b, a) = both_ways; }

  /// Whether fabric links go through a switch, so that all of a device's links share the lanes of its one port.
  /// Otherwise each link has lanes of its own.
  [[nodiscard]] bool switched() const { return switched_; }
  void set_switched(bool switched) { switched_ = switched; }
  /// The fabric lanes that leave this device.
  [[nodiscard]] int port_lanes(int device) const;
  /// The unordered pairs with a link of this kind in either direction.
  [[nodiscard]] int count_pairs(LinkKind kind) const;
  /// For each device, the lowest-numbered device that fabric links join it to, over any number of hops.
  [[nodiscard]] std::vector<int> islands() const;
  /// For each device, the lowest-numbered device of its socket, as far as PCIe links and NUMA nodes tell.
  [[nodiscard]] std::vector<int> sockets() const;

  /// The machine whose device i is `devices[i]` of this one: a subset, a renumbering, or both.
  [[nodiscard]] Machine select(std::span<const int> devices) const;

  /// A hash, in sixteen hex digits, of each device's model, PCI address and partition, the links, and the order of the
  /// devices. UUIDs are left out, so identical nodes agree. It is the same in every build and release.
  [[nodiscard]] std::string fingerprint() const;

  friend bool operator==(const Machine&, const Machine&) = default;

 private:
  [[nodiscard]] std::size_t checked(int index) const;
  [[nodiscard]] std::size_t slot(int from, int to) const { return (checked(from) * devices_.size()) + checked(to); }

  std::vector<MachineDevice> devices_;
  std::vector<Link> links_;
  bool switched_ = false;
};

/// Reads yoke's JSON, or the output of `nvidia-smi topo -m`, `rocm-smi --showtopo`, `amd-smi topology` or
/// `xpu-smi topology -m`. Throws InputError, naming the file and the line or key, also for more than 1024 devices or
/// 16 MiB.
///
/// nvidia-smi does not say whether its NVLinks go through a switch. Unless `switched` tells, that is inferred, with a
/// notice.
Machine read_machine(const std::string& path, std::optional<bool> switched = {});
/// The same for text in memory, which messages call `source`.
Machine parse_machine(std::string_view text, std::string_view source = "topology", std::optional<bool> switched = {});
/// The JSON that `read_machine` reads back to an equal machine.
std::string to_json(const Machine& machine);

}  // namespace yoke
