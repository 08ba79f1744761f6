#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <yoke/comm/model.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "stencil/plan/script.hpp"

namespace yoke::detail {

/// Issues scripts to the devices as a model prescribes: from the calling thread, from a thread for each device, or as
/// graphs.
class Issuer {
 public:
  /// Gives one instruction to one local device.
  using Player = std::function<void(const Instruction& instruction, int local)>;

  virtual ~Issuer() = default;
  /// Returns when all the work has been issued. It is done when all the streams are.
  virtual void issue(const Script& script, const Player& play) = 0;
  /// Discards captured graphs, because a script that was seen before may now stand for different work.
  virtual void forget() {}
};

/// With `replays`, a model without graphs also captures a script when it comes a second time.
std::unique_ptr<Issuer> make_issuer(const Model& model, const std::vector<Stream>& streams, bool replays);

}  // namespace yoke::detail
