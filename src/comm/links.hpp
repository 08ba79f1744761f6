#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <yoke/comm/link_probe.hpp>
#include <yoke/comm/team.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::detail {

/// What is known of the links between the devices of one process. Each is probed when first asked about, and only once.
/// Answers are one line that names the pair, or "" where nothing is wrong.
class Links {
 public:
  explicit Links(std::vector<Device> devices) : devices_(std::move(devices)) {}

  /// Why data cannot go directly this way: there is no access, the driver refused it, or wrong data arrives.
  std::string fault(DevicePair pair, Mechanism mechanism);
  /// Like `fault`, but reports only wrong data.
  std::string corruption(DevicePair pair, Mechanism mechanism);
  /// Checks the link, and lets the sender reach `pool`, which is the receiver's. Returns why it cannot.
  std::string connect(DevicePair pair, Mechanism mechanism, const MemoryPool& pool);

  // These two go by what is known, and probe nothing.
  [[nodiscard]] bool all_usable(Mechanism mechanism) const;
  /// Why the links that work in both directions by this mechanism fail to connect all the devices, even indirectly.
  [[nodiscard]] std::string disconnection(Mechanism mechanism) const;

 private:
  [[nodiscard]] std::string known_fault(DevicePair pair, Mechanism mechanism) const;

  std::vector<Device> devices_;
  std::optional<LinkProbe> probe_;
  std::map<std::pair<DevicePair, Mechanism>, LinkVerdict> verdicts_;
};

}  // namespace yoke::detail
