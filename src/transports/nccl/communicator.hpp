#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include <yoke/runtime/memory.hpp>

#include "comm/members.hpp"
#include "transports/common/messages.hpp"
#include "transports/nccl/library.hpp"

namespace yoke::detail {

/// An NCCL communicator over a team's ranks.
class NcclCommunicator : public std::enable_shared_from_this<NcclCommunicator> {
 public:
  /// All ranks call this. Throws Unavailable on all if it fails on any.
  static std::shared_ptr<NcclCommunicator> start(const Members& members);

  explicit NcclCommunicator(const Members& members) : device_(members.local.front()), group_(members.group) {}
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  ~NcclCommunicator();

  /// Memory that NCCL can send from and receive into without its own staging.
  [[nodiscard]] Buffer allocate_registered(std::size_t bytes);
  /// Connects the ranks by exchanging one byte for each parcel. NCCL connects two ranks during their first exchange,
  /// which blocks the host and can fail, so that is best done in advance. All ranks call this. If it fails on any, all
  /// abort the communicator and throw Unavailable.
  void connect(std::vector<Parcel> outgoing, std::vector<Parcel> incoming);
  /// Issues all the sends and receives as one group.
  void exchange(std::span<const Parcel> outgoing, std::span<const Parcel> incoming, const Stream& stream) const;
  /// What has gone wrong in the background, such as a lost connection, or "". Thread-safe.
  [[nodiscard]] std::string async_error() const;

 private:
  void attempt_on_all(const char* call, std::function<void()> work);

  const NcclLibrary& nccl_ = NcclLibrary::get();
  Device device_;
  std::shared_ptr<ProcessGroup> group_;
  std::atomic<ncclComm_t> comm_ = nullptr;  ///< null again once aborted
  mutable std::mutex in_use_;               ///< NCCL allows one thread at a time, and watchdog threads call it too
};

}  // namespace yoke::detail
