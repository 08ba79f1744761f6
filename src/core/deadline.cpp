#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

#include <fmt/core.h>

#include <yoke/core/deadline.hpp>
#include <yoke/core/error.hpp>

namespace yoke {
namespace {

double seconds_from_environment() {
  const char* text = std::getenv("YOKE_TIMEOUT");
  if (text == nullptr) return 60;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end != '\0' || !(seconds > 0)) {
    throw InputError(fmt::format("YOKE_TIMEOUT is \"{}\"; it must be a positive number of seconds", text));
  }
  return seconds;
}

std::atomic<double>& timeout_seconds() {
  static std::atomic<double> seconds{seconds_from_environment()};
  return seconds;
}

std::atomic<unsigned>& progress() {
  static std::atomic<unsigned> count;
  return count;
}

}  // namespace

void detail::note_progress() { progress().fetch_add(1, std::memory_order_relaxed); }

unsigned detail::progress_count() { return progress().load(std::memory_order_relaxed); }

Seconds timeout() { return Seconds(timeout_seconds().load()); }

void set_timeout(Seconds limit) {
  if (!(limit.count() > 0)) throw InputError(fmt::format("a timeout must be positive, not {} s", limit.count()));
  timeout_seconds() = limit.count();
}

bool Deadline::pause() const {
  // Sleeping for a thousandth of the time already waited lengthens the wait by at most 0.1%.
  constexpr Seconds spin_limit(0.05);
  constexpr Seconds longest_sleep(1e-3);
  const Seconds waited = watch_.elapsed();
  if (waited < spin_limit) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(std::min(waited / 1000, longest_sleep));
  }
  return waited <= limit_;
}

}  // namespace yoke
