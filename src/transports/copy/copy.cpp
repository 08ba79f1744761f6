#include <set>
#include <utility>

#include <fmt/core.h>

#include <yoke/comm/team.hpp>
#include <yoke/core/notice.hpp>

#include "transports/common/buffers.hpp"
#include "transports/common/event_exchange.hpp"
#include "transports/common/messages.hpp"
#include "transports/copy/copy.hpp"

namespace yoke::detail {
namespace {

void copy_each(std::span<const BoxCopy> boxes, const Stream& stream) {
  for (const BoxCopy& box : boxes) copy(box, stream);
}

class CopyTransport final : public Transport {
 public:
  CopyTransport(const std::shared_ptr<Members>& members, bool always_stage)
      : members_(members), pools_(members), always_stage_(always_stage) {}

  std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) override { return pools_.allocate(bytes); }

  std::unique_ptr<Exchange> prepare(std::span<const Message> messages) override {
    std::vector<Message> direct;
    std::vector<Message> staged;
    for (const Message& message : messages) {
      (must_stage({message.from.device, message.to.device}) ? staged : direct).push_back(message);
    }
    Relay relay(staged, members_->size(),
                [&](auto bytes) { return allocate_buffers(*members_, bytes, MemoryKind::pinned); });
    direct.insert(direct.end(), relay.first_legs.begin(), relay.first_legs.end());
    return make_event_exchange(members_->local, {direct, relay.second_legs, copy_each, std::move(relay.scratch)});
  }

  [[nodiscard]] std::string describe() const override {
    if (always_stage_) return "copies, staged through pinned memory";
    if (staged_pairs_.empty()) return "direct copies";
    return fmt::format("copies, staged through pinned memory on {} of the links", staged_pairs_.size());
  }

 private:
  bool must_stage(DevicePair pair) {
    if (always_stage_) return true;
    const std::string fault = pools_.connect(pair, Mechanism::copy);
    if (fault.empty()) return false;
    // Many machines have pairs without peer access, so only a link that advertised access and then failed gets a
    // notice.
    const bool promised = members_->local[pair.from].has_peer_access_to(members_->local[pair.to]);
    if (staged_pairs_.insert(pair).second && promised) notice(fault + "; that direction is staged through the host");
    return true;
  }

  std::shared_ptr<Members> members_;
  PeerPools pools_;
  bool always_stage_;
  std::set<DevicePair> staged_pairs_;
};

}  // namespace

TransportKind copy_transport() {
  return {"copy", [](Members&, const ModelFlags&) { return ""; },
          [](const auto& members, const ModelFlags& flags) {
            return std::make_shared<CopyTransport>(members, flags.nop2p);
          }};
}

}  // namespace yoke::detail
