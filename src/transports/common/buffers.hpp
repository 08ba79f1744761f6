#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <yoke/comm/detail/transport.hpp>
#include <yoke/runtime/memory.hpp>

#include "comm/members.hpp"

namespace yoke::detail {

/// A Buffer for each local device. It is empty where the device asked for no bytes.
struct TeamBuffers final : TeamMemory {
  [[nodiscard]] std::byte* data(int local) const override { return buffers[local].data(); }

  std::vector<Buffer> buffers;
};

/// Plain buffers, outside any pool. All ranks call this, and if one runs out of memory, all throw.
std::unique_ptr<TeamBuffers> allocate_buffers(const Members& members, std::span<const std::size_t> bytes,
                                              MemoryKind kind);

/// A pool on each device of a one-process team, which peers reach only where a message needs it.
class PeerPools {
 public:
  explicit PeerPools(std::shared_ptr<Members> members);

  [[nodiscard]] std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) const;
  /// Checks the link, and lets the sender reach the receiver's pool. Returns why it cannot, or "".
  [[nodiscard]] std::string connect(DevicePair pair, Mechanism mechanism) const;

 private:
  std::shared_ptr<Members> members_;
  std::vector<MemoryPool> pools_;
  std::vector<Stream> streams_;
};

}  // namespace yoke::detail
