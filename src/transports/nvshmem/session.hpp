#pragma once

#include <list>
#include <memory>
#include <string>

#include <yoke/runtime/memory.hpp>

#include "comm/members.hpp"
#include "transports/nvshmem/module.hpp"

namespace yoke::detail {

/// NVSHMEM has one set of ranks and one heap in a process. The first team to use it starts it, later teams of the same
/// ranks and GPUs share it, and it ends when the process does.
class NvshmemSession {
 public:
  /// Why this team cannot use NVSHMEM, or "". All ranks call this and the next two.
  static std::string obstacle(const Members& members);
  static NvshmemSession& join(const Members& members);

  /// `bytes` is the same on every rank. Freeing NVSHMEM memory is collective, so destroying the buffer only marks it as
  /// unused. A later call frees the blocks that all ranks have released.
  [[nodiscard]] Buffer allocate(const Members& members, std::size_t bytes);

  void launch(const PutRound& round, bool by_blocks, const Stream& stream) const;

 private:
  struct Block {
    void* data;
    std::size_t bytes;
    std::weak_ptr<void> user;
  };

  explicit NvshmemSession(const Members& members);
  void free_unused(ProcessGroup& group);
  void finish();

  const YokeNvshmem& module_;
  Device device_;
  std::shared_ptr<ProcessGroup> group_;
  std::vector<std::string> processes_;
  std::list<Block> blocks_;
  std::size_t spare_bytes_ = 0;  ///< an estimate of the free space in the heap, which grows but never shrinks
};

}  // namespace yoke::detail
