#include <algorithm>
#include <cmath>

#include "projection.hpp"

namespace yoke::bench {
namespace {

struct Wire {
  double bytes_per_second;
  double latency;

  [[nodiscard]] double seconds(std::size_t bytes) const {
    constexpr double achieved_share = 0.8;
    return latency + (static_cast<double>(bytes) / (achieved_share * bytes_per_second));
  }
};

constexpr int gpus_per_node = 8;
constexpr Wire nvlink_port{450e9, 5e-6};
constexpr Wire network_card{50e9, 15e-6};
constexpr double sweeps_per_batch = 192;
constexpr double gather_seconds_per_doubling = 20e-6;

}  // namespace

double modelled_link_seconds(int devices, std::size_t halo_bytes, int depth) {
  if (devices == 1) return 0;
  double exchange = nvlink_port.seconds(2 * halo_bytes);
  if (devices > gpus_per_node) exchange = std::max(exchange, network_card.seconds(halo_bytes));
  return (exchange / depth) + (gather_seconds_per_doubling * std::log2(devices) / sweeps_per_batch);
}

}  // namespace yoke::bench
