#include <utility>

#include <yoke/core/error.hpp>

#include "runtime/host.hpp"
#include "transports/common/buffers.hpp"
#include "transports/common/event_exchange.hpp"
#include "transports/common/messages.hpp"
#include "transports/managed/managed.hpp"

namespace yoke::detail {
namespace {

// The sender copies its data to an outbox, and the receiver loads from there. The sender can therefore overwrite its
// sources without waiting for the receivers, and only the outbox's pages are mapped on other devices.
class ManagedTransport final : public Transport {
 public:
  explicit ManagedTransport(std::shared_ptr<Members> members) : members_(std::move(members)) {}

  std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) override { return allocate_for(bytes, {}); }

  std::unique_ptr<Exchange> prepare(std::span<const Message> messages) override {
    for (const Message& message : messages) {
      // Without peer access the driver migrates the pages, so only a link that moves wrong data is an obstacle.
      const std::string fault = members_->links.corruption({message.from.device, message.to.device}, Mechanism::load);
      if (!fault.empty()) {
        throw Unavailable("model multi_threaded_um cannot run: " + fault +
                          "; choose a copy model, such as multi_threaded_copy");
      }
    }
    Relay relay(messages, members_->size(), [&](auto bytes) { return allocate_for(bytes, messages); });
    return make_event_exchange(members_->local,
                               {relay.first_legs, relay.second_legs, copy_by_kernel, std::move(relay.scratch)});
  }

  [[nodiscard]] std::string describe() const override { return "kernel loads from peers' managed memory"; }

 private:
  /// Each block lives on its own device, and is mapped on those that receive from it in `messages`.
  [[nodiscard]] std::unique_ptr<TeamMemory> allocate_for(std::span<const std::size_t> bytes,
                                                         std::span<const Message> messages) const {
    for (int device = 0; device < members_->size(); ++device) {
      if (members_->local[device].info().runs_host_code) continue;
      // The driver grants any size, and the process is killed later, when the pages no longer fit in the host.
      const std::size_t room = members_->local[device].free_bytes() + host_available_bytes();
      if (bytes[device] > room)
        throw OutOfMemory(members_->local[device].label() + " and its host", bytes[device], room);
    }
    auto memory = allocate_buffers(*members_, bytes, MemoryKind::managed);
    for (int device = 0; device < members_->size(); ++device) {
      if (bytes[device] == 0) continue;
      std::vector<Device> readers;
      for (const int partner : partners(messages, device)) readers.push_back(members_->local[partner]);
      const Stream stream(members_->local[device]);
      memory->buffers[device].advise_placement(stream, readers);
      stream.sync();
    }
    return memory;
  }

  std::shared_ptr<Members> members_;
};

}  // namespace

TransportKind managed_transport() {
  return {"managed", [](Members&, const ModelFlags&) { return ""; },
          [](const auto& members, const ModelFlags&) { return std::make_shared<ManagedTransport>(members); }};
}

}  // namespace yoke::detail
