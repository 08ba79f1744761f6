#include <atomic>
#include <exception>
#include <utility>

#include <yoke/core/deadline.hpp>

#include "backends/cpu/workers.hpp"
#include "runtime/floating_point.hpp"
#include "runtime/numa.hpp"

namespace yoke::cpu {
namespace {

void run_task(const Workers::Task& task, std::int64_t index) {
  task(index);
  detail::note_progress();
}

}  // namespace

struct Workers::Job {
  void work() {
    try {
      for (std::int64_t index = next++; index < count; index = next++) run_task(task, index);
    } catch (...) {
      next = count;
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }

  std::int64_t count;
  const Task& task;
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error;
  int helpers = 0;  ///< the helper threads that are working on it; guarded by the mutex
};

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::run(std::int64_t count, const Task& task, bool urgent) {
  if (count == 1 || helpers_ == 0) {
    for (std::int64_t index = 0; index < count; ++index) run_task(task, index);
    return;
  }
  Job job{.count = count, .task = task};
  std::unique_lock lock(mutex_);
  while (std::cmp_less(threads_.size(), helpers_)) threads_.emplace_back([this] { serve(); });
  jobs_.insert(urgent ? jobs_.begin() : jobs_.end(), &job);
  lock.unlock();
  if (count > helpers_) {
    posted_.notify_all();
  } else {
    for (std::int64_t woken = 1; woken < count; ++woken) posted_.notify_one();
  }

  job.work();
  lock.lock();
  std::erase(jobs_, &job);
  helper_left_.wait(lock, [&] { return job.helpers == 0; });
  if (job.error) std::rethrow_exception(job.error);
}

void Workers::serve() {
  detail::bind_thread_to_node(numa_node_);
  const detail::ScopedDefaultFloatingPoint arithmetic;
  std::unique_lock lock(mutex_);
  while (true) {
    posted_.wait(lock, [this] { return closing_ || !jobs_.empty(); });
    if (closing_) return;
    Job* job = jobs_.front();
    ++job->helpers;
    lock.unlock();
    job->work();
    lock.lock();
    std::erase(jobs_, job);
    if (--job->helpers == 0) helper_left_.notify_all();
  }
}

}  // namespace yoke::cpu
