#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "transports/common/put_exchange.hpp"
#include "transports/vmm/sharing.hpp"

namespace yoke::detail {

/// Shares each rank's partial sums through a multicast object: the switch delivers one store to every GPU. The ranks
/// then add them in rank order, because a reduction in the switch would add in no fixed order. All ranks make each
/// call.
class Multicast {
 public:
  /// Why this rank cannot, or "".
  static std::string obstacle(const Members& members);
  Multicast(const Members& members, const Sharing& sharing, std::shared_ptr<AlarmWatch> watch);

  [[nodiscard]] std::vector<double> all_gather(std::span<const double> mine);

 private:
  /// Gathers known values as a test. Throws Unavailable on all ranks if any rank receives wrong ones.
  void check_wiring(const Members& members);

  std::size_t rank_;
  std::size_t ranks_;
  std::shared_ptr<AlarmWatch> watch_;
  VmmMapping own_;
  VmmMapping everyone_;
  Buffer host_;  ///< this rank's values, and then all ranks'
  Stream stream_;
  std::uint64_t step_ = 0;
};

}  // namespace yoke::detail
