#include <algorithm>

#include "topology/formats.hpp"
#include "topology/xgmi.hpp"

namespace yoke::detail {
namespace {

// The amdgpu driver's weights. Its count of hops is 1 for any route over XGMI, so only these tell which are direct.
constexpr int partition_weight = 13;  // between partitions of one GPU
constexpr int hop_weight = 15;        // for each XGMI link on the route
constexpr int partitioned_hop_weight = (2 * partition_weight) + hop_weight;

}  // namespace

std::optional<Link> XgmiRoute::direct_link() const {
  const bool direct =
      weight > 0 ? weight <= hop_weight || weight == partitioned_hop_weight : mb_per_second > 0 || !tells_bandwidths;
  if (!direct) return std::nullopt;
  Link link{.kind = weight == partition_weight ? LinkKind::local : LinkKind::xgmi, .peer_access = true};
  if (is_fabric(link.kind))
    link.lanes = lane_mb_per_second > 0 ? std::clamp(mb_per_second / lane_mb_per_second, 1, max_link_lanes) : 1;
  const double stated = mb_per_second / 1000.0;
  if (stated > 0 && stated != link.gb_per_second()) link.measured_gb_per_second = stated;
  return link;
}

}  // namespace yoke::detail
