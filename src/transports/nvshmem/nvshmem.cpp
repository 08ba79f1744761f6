#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "transports/common/buffers.hpp"
#include "transports/common/put_exchange.hpp"
#include "transports/nvshmem/nvshmem.hpp"
#include "transports/nvshmem/session.hpp"

namespace yoke::detail {
namespace {

class NvshmemTransport final : public Transport {
 public:
  NvshmemTransport(std::shared_ptr<Members> members, const ModelFlags& flags)
      : members_(std::move(members)),
        session_(NvshmemSession::join(*members_)),
        watch_(std::make_shared<AlarmWatch>(*members_)),
        flags_(flags) {}

  std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) override {
    auto memory = std::make_unique<TeamBuffers>();
    memory->buffers.push_back(session_.allocate(*members_, std::ranges::max(bytes)));
    return memory;
  }

  std::unique_ptr<Exchange> prepare(std::span<const Message> messages) override {
    // The heap is symmetric: every rank is connected already, and its own address names the same place on any other.
    const PutLink link{
        .allocate = [&](auto bytes) { return allocate(bytes); },
        .connect = [](auto /*messages*/) {},
        .remote_address = [](const Place& place) { return place.memory->data(0) + place.offset; },
        .launch = [&session = session_, by_blocks = flags_.use_block_comm](
                      const PutRound& round, const Stream& stream) { session.launch(round, by_blocks, stream); },
        .meet_all = !flags_.neighborhood_sync};
    return make_put_exchange(*members_, messages, link, watch_);
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("NVSHMEM puts by {}, and {}", flags_.use_block_comm ? "blocks" : "threads",
                       flags_.neighborhood_sync ? "signals between neighbours" : "a barrier of all ranks");
  }

 private:
  std::shared_ptr<Members> members_;
  NvshmemSession& session_;
  std::shared_ptr<AlarmWatch> watch_;
  ModelFlags flags_;
};

}  // namespace

TransportKind nvshmem_transport() {
  return {
      "nvshmem", [](Members& members, const ModelFlags&) { return NvshmemSession::obstacle(members); },
      [](const auto& members, const ModelFlags& flags) { return std::make_shared<NvshmemTransport>(members, flags); }};
}

}  // namespace yoke::detail
