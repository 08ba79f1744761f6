#include <algorithm>
#include <utility>

#include "backends/common/queue.hpp"

namespace yoke::detail {
namespace {

/// Spins briefly before a blocking wait, because waking an idle core takes longer than a small kernel does.
void spin_briefly(std::unique_lock<std::mutex>& lock, const auto& is_ready) {
  constexpr Seconds longest(50e-6);
  for (const Stopwatch awake; !is_ready() && awake.elapsed() < longest; lock.lock()) {
    lock.unlock();
    std::this_thread::yield();
  }
}

}  // namespace

Queue::Ticket Queue::push(std::function<void()> operation) {
  std::unique_lock lock(mutex_);
  operations_.push_back(std::move(operation));
  const Ticket ticket = ++given_;
  lock.unlock();
  pushed_.notify_one();
  return ticket;
}

Queue::Ticket Queue::last_ticket() {
  const std::scoped_lock lock(mutex_);
  return given_;
}

bool Queue::wait(Ticket ticket, Seconds limit) {
  constexpr Seconds longest(1e8);  // an infinite limit would overflow the clock
  std::unique_lock lock(mutex_);
  // An operation may hold the last handle to its own stream, whose destructor then waits here on the serving thread.
  // That would deadlock, so return at once. The later operations still run afterwards.
  if (done_ >= ticket || server_ == std::this_thread::get_id()) return true;
  if (limit <= Seconds::zero()) return false;
  spin_briefly(lock, [&] { return done_ >= ticket; });
  const auto entry = awaited_.insert(ticket);
  const auto progress = [this] { return std::pair(done_, progress_count()); };
  for (auto seen = progress(); !reached_.wait_for(lock, std::min(limit, longest), [&] { return done_ >= ticket; });) {
    const auto now = progress();
    if (std::exchange(seen, now) == now) break;
  }
  awaited_.erase(entry);
  return done_ >= ticket;
}

void Queue::rethrow(Ticket ticket, bool forget) {
  const std::scoped_lock lock(mutex_);
  if (error_ && error_ticket_ <= ticket) std::rethrow_exception(forget ? std::exchange(error_, nullptr) : error_);
}

void Queue::serve() {
  std::unique_lock lock(mutex_);
  server_ = std::this_thread::get_id();
  const auto has_work = [this] { return closed_ || !operations_.empty(); };
  while (true) {
    spin_briefly(lock, has_work);
    pushed_.wait(lock, has_work);
    if (operations_.empty()) break;
    std::function<void()> operation = std::move(operations_.front());
    operations_.pop_front();
    lock.unlock();
    std::exception_ptr thrown;
    try {
      if (operation) operation();
    } catch (...) {
      thrown = std::current_exception();
    }
    operation = nullptr;  // what it holds is destroyed outside the lock
    lock.lock();
    ++done_;
    if (thrown && !error_) {
      error_ = std::move(thrown);
      error_ticket_ = done_;
    }
    if (!awaited_.empty() && *awaited_.begin() <= done_) reached_.notify_all();
  }
  server_ = {};
}

bool Queue::close() {
  std::deque<std::function<void()>> dropped;
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  pushed_.notify_one();
  if (done_ == given_) return true;
  // The stream has hung. Drop its remaining work, because the memory that it uses may soon be freed.
  if (server_ != std::this_thread::get_id()) {
    dropped.resize(operations_.size());
    operations_.swap(dropped);
  }
  return false;
}

}  // namespace yoke::detail
