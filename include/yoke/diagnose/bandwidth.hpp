#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include <yoke/comm/link_probe.hpp>
#include <yoke/runtime/copy.hpp>

namespace yoke {

/// The speed of one way to move data. A figure is present only if the data that it timed arrived intact.
struct LinkSpeed {
  LinkVerdict verdict;
  std::optional<double> gb_per_second;
  std::optional<double> both_ways_gb_per_second;  ///< the sum, with the opposite direction running at the same time
  std::optional<double> latency_microseconds;     ///< the time per transfer in a series of eight-byte transfers
};

/// Each figure is the median of `rounds` timings, each of enough transfers to fill 2 ms, up to `max_batch`.
struct BandwidthOptions {
  std::size_t bytes = std::size_t{64} << 20;
  int rounds = 5;
  int max_batch = 64;
};

/// Times transfers by the devices' own clocks, which on a simulated machine give modelled times. Throws Timeout, naming
/// the pair, if a transfer hangs. For one thread at a time.
class BandwidthMeter {
 public:
  explicit BandwidthMeter(const BandwidthOptions& options = {});

  /// Has no figures where there is no peer access. `from` may be `to`.
  [[nodiscard]] LinkSpeed direct(const Device& from, const Device& to, Mechanism mechanism);
  /// A copy through the host, whether or not there is peer access.
  [[nodiscard]] LinkSpeed staged(const Device& from, const Device& to);
  /// Copies from and to pinned memory on the device's NUMA node.
  [[nodiscard]] LinkSpeed from_host(const Device& device);
  [[nodiscard]] LinkSpeed to_host(const Device& device);

 private:
  BandwidthOptions options_;
  std::shared_ptr<detail::TransferRig> rig_;
};

}  // namespace yoke
