#pragma once

#include <chrono>

namespace yoke {

using Seconds = std::chrono::duration<double>;

/// How long a wait on another device or rank may go without progress. It is 60 s, unless `set_timeout` or the
/// environment variable `YOKE_TIMEOUT` gives another number of seconds.
Seconds timeout();
void set_timeout(Seconds limit);

namespace detail {
/// Long-running work on host threads calls this regularly, so that a thread that waits for it does not time out.
void note_progress();
/// A counter that changes whenever any thread calls `note_progress`.
unsigned progress_count();
}  // namespace detail

class Stopwatch {
 public:
  [[nodiscard]] Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }
  void restart() { start_ = std::chrono::steady_clock::now(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Bounds a polling loop: `while (!done()) if (!deadline.pause()) throw Timeout(...);`
class Deadline {
 public:
  explicit Deadline(Seconds limit = timeout()) : limit_(limit) {}

  [[nodiscard]] Seconds limit() const { return limit_; }
  [[nodiscard]] bool expired() const { return watch_.elapsed() > limit_; }
  /// Call on progress.
  void restart() { watch_.restart(); }
  /// Yields to other threads, for longer as the wait goes on. Returns false once the deadline has passed.
  [[nodiscard]] bool pause() const;

 private:
  Seconds limit_;
  Stopwatch watch_;
};

}  // namespace yoke
