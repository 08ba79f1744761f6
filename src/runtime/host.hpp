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

/// Both respect the control groups' limits.
std::size_t host_total_bytes(const std::string& root = "");
std::size_t host_available_bytes(const std::string& root = "");

/// Small requests pass unchecked, since asking the kernel costs more than they do.
bool host_has_room_for(std::size_t bytes);

std::string host_name();
std::string processor_name();

}  // namespace yoke::detail
