#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>

#include <yoke/core/deadline.hpp>

#include "bindings.hpp"

namespace yoke::python {

/// Lets Python's signal handlers, and a `yoke.progress.Progress`, run during a long call that has released the GIL.
/// It is made and destroyed with the GIL held, and polled by the thread that made it.
class Watch {
 public:
  /// `progress` is called with the amount of work done so far, and a remark.
  explicit Watch(nb::callable progress) : progress_(std::move(progress)) {}

  /// True once Python has raised an exception, as it does at Ctrl-C. It polls Python at most ten times a second, and
  /// otherwise only reads the clock.
  bool should_stop(std::int64_t done, const std::function<std::string()>& remark = {});

  /// Call this after the work. Rethrows that exception or, if another rank `stopped` the work, raises
  /// KeyboardInterrupt.
  void raise_if(bool stopped) const;

 private:
  nb::callable progress_;
  std::optional<Stopwatch> since_poll_;
  std::exception_ptr raised_;
};

}  // namespace yoke::python
