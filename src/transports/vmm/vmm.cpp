#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "transports/vmm/kernels.hpp"
#include "transports/vmm/multicast.hpp"
#include "transports/vmm/vmm.hpp"

namespace yoke::detail {
namespace {

struct VmmMemory final : TeamMemory {
  [[nodiscard]] std::byte* data(int /*local*/) const override { return own.data(); }

  std::vector<std::size_t> bytes;  ///< of each rank's block, as mapped
  VmmHandle handle;
  Buffer own;
  // Other ranks' blocks are mapped when a plan first stores into them.
  mutable std::set<DevicePair> connected;  ///< the same on every rank
  mutable std::map<int, VmmMapping> mapped;
};

const VmmMemory& memory_of(const Place& place) { return static_cast<const VmmMemory&>(*place.memory); }

class VmmTransport final : public Transport {
 public:
  VmmTransport(const std::shared_ptr<Members>& members, bool multicast)
      : members_(members), sharing_(members), watch_(std::make_shared<AlarmWatch>(*members)) {
    if (multicast) multicast_.emplace(*members, sharing_, watch_);
  }

  std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) override {
    auto memory = std::make_unique<VmmMemory>();
    std::size_t size = 0;
    members_->group->agree([&] {
      size = mappable_bytes(device(), bytes[rank()], sharing_.type());
      if (size == 0) return;
      memory->handle = create_memory(device(), size, sharing_.type());
      const VmmMapping mapping = map_memory(device(), memory->handle, size);
      memory->own = Buffer::wrap(device(), mapping.get(), size, mapping);
    });
    memory->bytes = members_->group->all_gather_values<std::size_t>({&size, 1});
    return memory;
  }

  std::unique_ptr<Exchange> prepare(std::span<const Message> messages) override {
    const PutLink link{.allocate = [&](auto bytes) { return allocate(bytes); },
                       .connect = [&](auto all) { connect(all); },
                       .remote_address = [&](const Place& place) { return mapped_address(place); },
                       .launch = launch_mapped_puts};
    return make_put_exchange(*members_, messages, link, watch_);
  }

  std::vector<double> all_gather(std::span<const double> mine) override {
    return multicast_ ? multicast_->all_gather(mine) : std::vector<double>{};
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("kernel stores into memory shared by {}{}",
                       sharing_.type() == CU_MEM_HANDLE_TYPE_FABRIC ? "fabric handles" : "file descriptors",
                       multicast_ ? ", and a multicast object" : "");
  }

 private:
  [[nodiscard]] const Device& device() const { return members_->local.front(); }
  [[nodiscard]] int rank() const { return members_->first_local(); }

  [[nodiscard]] std::byte* mapped_address(const Place& place) const {
    if (place.device == rank()) return address(place, rank());
    return memory_of(place).mapped.at(place.device).get() + place.offset;
  }

  void connect(std::span<const Message> messages) const {
    // Connecting is collective, so take the blocks in the messages' order, which is the same on every rank. The order
    // of their pointers is not.
    std::vector<const VmmMemory*> targets;
    for (const Message& message : messages) {
      if (std::ranges::count(targets, &memory_of(message.to)) == 0) targets.push_back(&memory_of(message.to));
    }
    for (const VmmMemory* memory : targets) {
      std::set<DevicePair> fresh;
      for (const auto& [from, to, extent] : messages) {
        const DevicePair pair{from.device, to.device};
        if (to.memory == memory && pair.from != pair.to && !memory->connected.contains(pair)) fresh.insert(pair);
      }
      if (!fresh.empty()) connect(*memory, fresh);
    }
  }

  void connect(const VmmMemory& memory, const std::set<DevicePair>& pairs) const {
    std::vector<int> senders;
    std::vector<int> receivers;
    for (const auto [from, to] : pairs) {
      if (to == rank()) senders.push_back(from);
      if (from == rank()) receivers.push_back(to);
    }
    const std::map<int, VmmHandle> handles = sharing_.share(memory.handle, senders, receivers);
    members_->group->agree([&] {
      for (const auto& [owner, handle] : handles) {
        try {
          memory.mapped.try_emplace(owner, map_memory(device(), handle, memory.bytes[owner]));
        } catch (const DeviceError& error) {
          throw unreachable(rank(), owner, error);
        }
      }
    });
    memory.connected.insert(pairs.begin(), pairs.end());
  }

  std::shared_ptr<Members> members_;
  Sharing sharing_;
  std::shared_ptr<AlarmWatch> watch_;
  std::optional<Multicast> multicast_;
};

std::string obstacle(const Members& members, const ModelFlags& flags) {
  if (members.libraries() != GpuLibraries::cuda) return "it needs CUDA GPUs";
  const std::string unshareable = Sharing::obstacle(members);
  return unshareable.empty() && flags.use_mc_red ? Multicast::obstacle(members) : unshareable;
}

}  // namespace

TransportKind vmm_transport() {
  return {"vmm", obstacle, [](const auto& members, const ModelFlags& flags) {
            return std::make_shared<VmmTransport>(members, flags.use_mc_red);
          }};
}

}  // namespace yoke::detail
