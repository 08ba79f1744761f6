#include <condition_variable>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "comm/one_process.hpp"
#include "transports/common/watchdog.hpp"

namespace yoke::detail {

Watchdog::Watchdog(std::function<std::string()> complaint)
    : thread_([complaint = std::move(complaint)](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds period(20);
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any stopped;
        while (!stopped.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
          if (const std::string reason = complaint(); !reason.empty()) end_process(reason);
        }
      }) {}

Watchdog Watchdog::during(int rank, const char* call) {
  return Watchdog([rank, call, deadline = Deadline()] {
    if (!deadline.expired()) return std::string();
    return fmt::format("rank {}: {} did not return within {:g} s; another rank has stalled, or the network is down",
                       rank, call, deadline.limit().count());
  });
}

std::string describe_stall(int rank, const std::string& others) {
  return fmt::format(
      "rank {} waited {:g} s for {}; if no rank has stalled, check the ACS and IOMMU settings, or raise YOKE_TIMEOUT",
      rank, kernel_timeout().count(), others);
}

}  // namespace yoke::detail
