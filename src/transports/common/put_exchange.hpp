#pragma once

#include <functional>
#include <memory>
#include <span>

#include <yoke/comm/team.hpp>
#include <yoke/runtime/memory.hpp>

#include "comm/members.hpp"
#include "transports/common/messages.hpp"
#include "transports/common/put_round.hpp"
#include "transports/common/watchdog.hpp"

namespace yoke::detail {

/// Ends the process, naming the pair, when one of its kernels has waited too long for another rank.
class AlarmWatch {
 public:
  explicit AlarmWatch(const Members& members);
  [[nodiscard]] Alarm alarm() const;

 private:
  Buffer silent_rank_;
  Watchdog watchdog_;
};

/// How a one-sided transport reaches other ranks' memory.
struct PutLink {
  Allocate allocate;
  /// All ranks call it once, with every message that will be put, before `remote_address`.
  std::function<void(std::span<const Message>)> connect;
  /// Translates a place on any rank into the address that this rank's kernels use for it in a Put or a Partner.
  std::function<std::byte*(const Place&)> remote_address;
  std::function<void(const PutRound&, const Stream&)> launch;
  bool meet_all = false;  ///< a barrier of all ranks, not just of those that exchange
};

/// An exchange by kernels that put into other ranks' memory, and that order themselves by flags. The host never waits.
std::unique_ptr<Exchange> make_put_exchange(const Members& members, std::span<const Message> messages,
                                            const PutLink& link, std::shared_ptr<AlarmWatch> watch);

}  // namespace yoke::detail
