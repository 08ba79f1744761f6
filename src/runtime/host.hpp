#pragma once

// What this process may use of the machine. Tests give another `root` for /proc and /sys.

#include <cstddef>
#include <string>
#include <vector>

namespace yoke::detail {

/// The CPUs of the calling thread's affinity mask.
std::vector<int> allowed_cpus();

/// How many of `cpus` the control groups' quota can keep busy.
int within_cpu_quota(int cpus, const std::string& root = "");

/// One bound on this process's memory: the host's own, a control group's, or one set by `ulimit`.
struct MemoryLimit {
  std::string identity;  ///< the same for all processes of the host that it binds
  std::size_t total_bytes = 0;
  std::size_t free_bytes = 0;
  /// Whether other processes draw on it too. A limit that is not shared counts address space, whether touched or not.
  bool shared = true;
};

std::vector<MemoryLimit> host_memory_limits(const std::string& root = "");

/// Both return the smallest value over all those limits.
std::size_t host_total_bytes(const std::string& root = "");
std::size_t host_available_bytes(const std::string& root = "");

/// Small requests pass unchecked, since asking the kernel costs more than they do.
bool host_has_room_for(std::size_t bytes);
/// Whether this many bytes, which are allocated but untouched, can still be given pages.
bool host_has_pages_for(std::size_t bytes, const std::string& root = "");

std::string host_name();
std::string processor_name();

}  // namespace yoke::detail
