#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "transports/common/buffers.hpp"
#include "transports/common/event_exchange.hpp"
#include "transports/peer_store/peer_store.hpp"

namespace yoke::detail {
namespace {

std::string refusal(const std::string& fault) { return fault + "; choose a copy model, such as multi_threaded_copy"; }

class PeerStoreTransport final : public Transport {
 public:
  explicit PeerStoreTransport(const std::shared_ptr<Members>& members) : members_(members), pools_(members) {}

  std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) override { return pools_.allocate(bytes); }

  std::unique_ptr<Exchange> prepare(std::span<const Message> messages) override {
    for (const Message& message : messages) {
      const std::string fault = pools_.connect({message.from.device, message.to.device}, Mechanism::store);
      if (!fault.empty()) throw Unavailable("the p2p models cannot run: " + refusal(fault));
    }
    return make_event_exchange(members_->local, {.pushes = {messages.begin(), messages.end()}, .move = copy_by_kernel});
  }

  [[nodiscard]] std::string describe() const override { return "kernel stores into peers' memory"; }

 private:
  std::shared_ptr<Members> members_;
  PeerPools pools_;
};

}  // namespace

TransportKind peer_store_transport() {
  return {"peer_store",
          [](Members& members, const ModelFlags&) {
            const std::string fault = members.links.disconnection(Mechanism::store);
            return fault.empty() ? "" : refusal(fault);
          },
          [](const auto& members, const ModelFlags&) { return std::make_shared<PeerStoreTransport>(members); }};
}

}  // namespace yoke::detail
