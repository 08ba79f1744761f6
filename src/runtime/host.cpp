#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <optional>
#include <string_view>
#include <utility>

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <yoke/core/size.hpp>

#include "runtime/host.hpp"

namespace yoke::detail {
namespace {

/// What follows `key`, and any colon and blanks, on the first line that starts with it.
std::string text_after(const std::string& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return line.substr(std::min(line.find_first_not_of(": \t", key.size()), line.size()));
  }
  return {};
}

/// Empty also for "max" and "-1", which mean no limit.
std::optional<std::size_t> number_in(std::string_view text) {
  std::size_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc{}) return std::nullopt;
  return value;
}

std::optional<std::size_t> number_after(const std::string& path, std::string_view key = "") {
  return number_in(text_after(path, key));
}

struct ControlGroup {
  std::string folder;
  bool unified;  ///< version 2
};

/// This process's groups for one controller, with their ancestors, whose limits bind it too.
std::vector<ControlGroup> control_groups(const std::string& root, const std::string& controller) {
  std::vector<ControlGroup> groups;
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (unified ? "" : "/" + controller);
    for (; path.size() > 1 && path.front() == '/'; path.erase(path.rfind('/')))
      groups.push_back({mount + path, unified});
    groups.push_back({mount, unified});
  }
  return groups;
}

/// Identifies a group by its inode, because each container may see its own group under the same path.
std::string identity_of(const ControlGroup& group) {
  struct stat folder{};
  stat(group.folder.c_str(), &folder);
  return "control group " + std::to_string(folder.st_ino);
}

std::optional<std::size_t> memory_limit(const ControlGroup& group) {
  return number_after(group.folder + (group.unified ? "/memory.max" : "/memory.limit_in_bytes"));
}

/// Without the file cache, which the kernel gives up on demand.
std::size_t memory_in_use(const ControlGroup& group) {
  const std::size_t charged =
      number_after(group.folder + (group.unified ? "/memory.current" : "/memory.usage_in_bytes")).value_or(0);
  const std::string prefix = group.unified ? "" : "total_";
  std::size_t cache = 0;
  for (const char* key : {"active_file", "inactive_file"}) {
    cache += number_after(group.folder + "/memory.stat", prefix + key).value_or(0);
  }
  return charged - std::min(cache, charged);
}

std::size_t meminfo_bytes(const std::string& root, std::string_view key) {
  return number_after(root + "/proc/meminfo", key).value_or(0) * 1024;
}

}  // namespace

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, 8> mask{};  // 8192 CPUs, the kernel's own limit
  sched_getaffinity(0, sizeof mask, mask.data());
  std::vector<int> cpus;
  for (int cpu = 0; cpu < static_cast<int>(8 * sizeof mask); ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

int within_cpu_quota(int cpus, const std::string& root) {
  auto usable = static_cast<std::size_t>(cpus);
  for (const ControlGroup& group : control_groups(root, "cpu")) {
    const std::string text = text_after(group.folder + (group.unified ? "/cpu.max" : "/cpu.cfs_quota_us"));
    const auto quota = number_in(text);
    const auto period =
        group.unified ? number_in(text.substr(text.find(' ') + 1)) : number_after(group.folder + "/cpu.cfs_period_us");
    if (quota && period && *period > 0) usable = std::min(usable, ceil_div(*quota, *period));
  }
  return std::max(1, static_cast<int>(usable));
}

std::vector<MemoryLimit> host_memory_limits(const std::string& root) {
  std::vector<MemoryLimit> limits{{"host", meminfo_bytes(root, "MemTotal"), meminfo_bytes(root, "MemAvailable")}};
  const auto add = [&](std::string identity, std::size_t total, std::size_t used, bool shared) {
    limits.push_back({std::move(identity), total, total - std::min(total, used), shared});
  };
  for (const ControlGroup& group : control_groups(root, "memory")) {
    if (const auto limit = memory_limit(group)) add(identity_of(group), *limit, memory_in_use(group), true);
  }
  for (const auto& [command, limit_key, use_key] :
       {std::array{"ulimit -v", "Max address space", "VmSize"}, {"ulimit -d", "Max data size", "VmData"}}) {
    if (const auto limit = number_after(root + "/proc/self/limits", limit_key)) {
      add(command, *limit, number_after(root + "/proc/self/status", use_key).value_or(0) * 1024, false);
    }
  }
  return limits;
}

std::size_t host_total_bytes(const std::string& root) {
  return std::ranges::min(host_memory_limits(root), {}, &MemoryLimit::total_bytes).total_bytes;
}

std::size_t host_available_bytes(const std::string& root) {
  return std::ranges::min(host_memory_limits(root), {}, &MemoryLimit::free_bytes).free_bytes;
}

bool host_has_pages_for(std::size_t bytes, const std::string& root) {
  return std::ranges::all_of(host_memory_limits(root),
                             [bytes](const MemoryLimit& limit) { return !limit.shared || bytes <= limit.free_bytes; });
}

bool host_has_room_for(std::size_t bytes) {
  constexpr std::size_t small_bytes = std::size_t{8} << 20;
  return bytes <= small_bytes || bytes <= host_available_bytes();
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string processor_name() {
  const std::string name = text_after("/proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : name;
}

}  // namespace yoke::detail
