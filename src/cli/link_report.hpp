#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/comm/link_probe.hpp>

#include "output.hpp"

// What `check` and `bandwidth` print alike.
namespace yoke::cli {

/// False on the other ranks under mpirun or srun. They leave a host's links to the first, whose tests they would
/// disturb.
bool is_first_rank();

/// One numbered line for each device.
void print_devices(std::span<const Device> devices);

/// A row for each sending device, and a column for each receiving one.
void print_matrix(std::string_view title, int devices, const std::function<std::string(int from, int to)>& cell);

Json verdict_json(const LinkVerdict& verdict);

/// Collects the transfers that moved wrong data.
class Faults {
 public:
  void note(std::string_view from, std::string_view to, std::string_view how, const LinkVerdict& verdict);
  [[nodiscard]] bool empty() const { return lines_.empty(); }
  void print() const;
  /// Throws DeviceError, naming the first, if there are any.
  void throw_if_any() const;

 private:
  std::vector<std::string> lines_;
};

}  // namespace yoke::cli
