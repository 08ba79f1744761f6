#pragma once

#include <array>
#include <memory>
#include <vector>

#include "stencil/state.hpp"

namespace yoke::detail {

struct HaloNeed {
  std::shared_ptr<Storage> storage;
  Reach reach;
};

/// Fills the halos of several fields at once: from other devices through the transport, and within a device by a
/// kernel.
class HaloExchange {
 public:
  /// Collective. With `loopback`, a device's periodic copies to itself go through the transport too.
  HaloExchange(const GridState& grid, std::vector<HaloNeed> needs, bool loopback);

  /// Null if nothing goes through the transport.
  [[nodiscard]] Exchange* remote() const { return remote_.get(); }
  void wrap_around(int local, const Stream& stream) const;
  /// Comes last, because it repeats cells of the rest of the halo.
  void clamp(int local, const Stream& stream) const;
  void mark_valid() const;

 private:
  struct LocalCopies {
    std::vector<BoxCopy> periodic;
    std::array<std::vector<BoxCopy>, 3> clamped;
  };

  std::vector<HaloNeed> needs_;
  std::vector<LocalCopies> local_;
  std::unique_ptr<Exchange> remote_;
};

}  // namespace yoke::detail
