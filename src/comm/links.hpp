#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <yoke/runtime/device.hpp>

namespace yoke::detail {

/// How one device, the actor, touches the memory of another, the owner.
enum class Access : std::uint8_t { copy, load, store };

/// What is known of the links between the devices of one process. Each is probed when first asked about, and only once.
/// Answers are one line that names the pair, or "" where nothing is wrong.
class Links {
 public:
  explicit Links(std::vector<Device> devices) : devices_(std::move(devices)) {}

  /// Why the actor cannot use this access: there is none, the driver refused it, or it moves wrong data.
  std::string fault(int actor, int owner, Access access);
  /// Only the last of those.
  std::string corruption(int actor, int owner, Access access);
  void record_refusal(int actor, int owner, const std::string& cause);

  // These two go by what is known, and probe nothing.
  [[nodiscard]] bool all_usable(Access access) const;
  /// Why no choice of neighbours could join all the devices with this access in both directions.
  [[nodiscard]] std::string disconnection(Access access) const;

 private:
  [[nodiscard]] std::string known_fault(int actor, int owner, Access access) const;
  void probe(int actor, int owner, Access access);

  std::vector<Device> devices_;
  std::map<std::pair<int, int>, std::string> refusals_;
  std::map<std::tuple<int, int, Access>, std::string> probed_;
};

}  // namespace yoke::detail
