#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <mpi.h>

#include <yoke/comm/process_group.hpp>
#include <yoke/core/deadline.hpp>

#include "transports/mpi/session.hpp"

namespace yoke::detail {

/// Only MPI's non-blocking calls are used, so that every wait has a deadline.
class MpiGroup final : public ProcessGroup {
 public:
  enum Tag { host_tag, exchange_tag, call_tag, answer_tag };
  using Requests = std::vector<MPI_Request>;

  /// All ranks of `comm` call this. It is duplicated, so yoke's messages never meet the caller's.
  explicit MpiGroup(MPI_Comm comm);
  MpiGroup(const MpiGroup&) = delete;
  MpiGroup& operator=(const MpiGroup&) = delete;
  ~MpiGroup() override;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  void enter(std::string_view call) override;
  void all_gather(std::span<const std::byte> mine, std::span<std::byte> all) override;
  void broadcast(std::span<std::byte> data, int root) override;
  void send(std::span<const std::byte> data, int to) override;
  void receive(std::span<std::byte> data, int from) override;
  [[noreturn]] void abort(std::string_view reason) override { abort_mpi(reason); }
  void await_exit() override { Rendezvous::leave_all(); }

  // These take any number of bytes.
  void start_send(std::span<const std::byte> data, int to, Tag tag, Requests& requests);
  void start_receive(std::span<std::byte> data, int from, Tag tag, Requests& requests);
  /// Waits for all the requests. If none completes for `limit`, throws Timeout, naming `what` and the ranks that do not
  /// answer.
  void wait(std::span<MPI_Request> requests, std::string_view what, Seconds limit = timeout());

 private:
  void signal(int to, Tag tag);
  /// The rank that sent a signal, or -1 if none is there.
  int take_signal(Tag tag);
  void answer_roll_calls();
  std::string call_roll();

  std::shared_ptr<Rendezvous> rendezvous_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace yoke::detail
