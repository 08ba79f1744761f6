#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include <yoke/core/deadline.hpp>

namespace yoke::detail {

/// A stream's operations, which one thread runs in order. A ticket names a point in the queue: it is the number of
/// operations pushed up to there.
class Queue {
 public:
  using Ticket = std::uint64_t;

  Ticket push(std::function<void()> operation);
  [[nodiscard]] Ticket last_ticket();

  /// Sleeps until the operations up to `ticket` have run. Returns false if `limit` passes without progress. A task that
  /// finishes in any kernel of the process counts as progress too, because this queue may be waiting for another.
  bool wait(Ticket ticket, Seconds limit);
  /// Throws the first exception of the operations up to `ticket`. With `forget`, it also clears that exception.
  void rethrow(Ticket ticket, bool forget);

  /// Runs operations on the calling thread until the queue is closed and empty.
  void serve();
  /// Drops what has not begun. True if the serving thread is idle, and so can be joined.
  bool close();

 private:
  std::mutex mutex_;
  std::condition_variable pushed_;
  std::condition_variable reached_;
  std::deque<std::function<void()>> operations_;
  std::multiset<Ticket> awaited_;  ///< so that a waiter is not woken by every operation before its own
  Ticket given_ = 0;
  Ticket done_ = 0;
  std::exception_ptr error_;
  Ticket error_ticket_ = 0;
  std::thread::id server_;
  bool closed_ = false;
};

}  // namespace yoke::detail
