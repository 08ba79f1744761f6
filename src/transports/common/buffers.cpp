#include <utility>

#include "transports/common/buffers.hpp"

namespace yoke::detail {

std::unique_ptr<TeamBuffers> allocate_buffers(const Members& members, std::span<const std::size_t> bytes,
                                              MemoryKind kind) {
  auto memory = std::make_unique<TeamBuffers>();
  members.group->agree([&] {
    for (std::size_t local = 0; local < members.local.size(); ++local) {
      const std::size_t size = bytes[members.first_local() + local];
      memory->buffers.push_back(size == 0 ? Buffer() : Buffer(members.local[local], size, kind));
    }
  });
  return memory;
}

PeerPools::PeerPools(std::shared_ptr<Members> members) : members_(std::move(members)) {
  for (const Device& device : members_->local) {
    pools_.emplace_back(device);
    streams_.emplace_back(device);
  }
}

std::unique_ptr<TeamMemory> PeerPools::allocate(std::span<const std::size_t> bytes) const {
  auto memory = std::make_unique<TeamBuffers>();
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    memory->buffers.push_back(bytes[i] == 0 ? Buffer() : Buffer(pools_[i], bytes[i], streams_[i]));
  }
  for (const Stream& stream : streams_) stream.sync();
  return memory;
}

std::string PeerPools::connect(DevicePair pair, Mechanism mechanism) const {
  return members_->links.connect(pair, mechanism, pools_[pair.to]);
}

}  // namespace yoke::detail
