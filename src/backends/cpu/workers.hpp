#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace yoke::cpu {

/// The threads that help a device's streams with their kernels. They start on first need, and sleep when idle.
class Workers {
 public:
  using Task = std::function<void(std::int64_t)>;

  /// `threads` counts the caller of `run`.
  Workers(int threads, int numa_node) : helpers_(threads - 1), numa_node_(numa_node) {}
  ~Workers();

  /// Runs tasks 0 to `count` - 1, each on whichever thread is free. The calling thread runs tasks too, so a call
  /// completes even if all the helpers are busy with another. The first exception cancels the tasks that have not
  /// begun, and is rethrown.
  void run(std::int64_t count, const Task& task, bool urgent = false);

 private:
  struct Job;
  void serve();

  int helpers_;
  int numa_node_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable helper_left_;
  std::deque<Job*> jobs_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace yoke::cpu
