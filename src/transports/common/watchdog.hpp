#pragma once

#include <functional>
#include <string>
#include <thread>

#include <yoke/core/deadline.hpp>

namespace yoke::detail {

/// Ends the process when a wait that cannot be interrupted goes wrong: one inside a vendor's library, or in a kernel.
/// An exception would not do, because freeing GPU memory on the way out waits for that kernel.
class Watchdog {
 public:
  /// A thread of its own calls `complaint` many times a second. Any answer but "" is printed, and ends the process.
  explicit Watchdog(std::function<std::string()> complaint);

  /// A watchdog that ends the process, naming `call`, unless it is destroyed before the deadline.
  static Watchdog during(int rank, const char* call);

 private:
  std::jthread thread_;
};

/// The deadline of a wait inside a kernel. It is shorter than that of the host's wait for the kernel, so that the error
/// comes from the kernel, which knows which rank is late.
inline Seconds kernel_timeout() { return 0.9 * timeout(); }

/// The message for a rank whose kernel has waited too long for `others`, such as "rank 3".
std::string describe_stall(int rank, const std::string& others);

}  // namespace yoke::detail
