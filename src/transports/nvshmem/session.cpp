#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>
#include <unistd.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "comm/least_of_ranks.hpp"
#include "core/shared_library.hpp"
#include "runtime/backend.hpp"
#include "transports/common/watchdog.hpp"
#include "transports/nvshmem/session.hpp"

namespace yoke::detail {
namespace {

/// The heap grows in steps of this size.
constexpr std::size_t heap_step = std::size_t{512} << 20;

NvshmemSession* running = nullptr;
bool is_unable_to_start = false;
constexpr const char* unable_to_start =
    "NVSHMEM did not start; it needs peer access or an RDMA network between all ranks, and NVSHMEM_DEBUG=INFO says "
    "more";

/// Looks for the module in ../lib/yoke and ../../lib/yoke, relative to the program. Failing that, returns its bare
/// name, and the loader searches the program's run path, to which yoke's CMake target adds its own lib/yoke.
std::filesystem::path module_path() {
  std::filesystem::path name = "libyoke_nvshmem.so";
  std::error_code ignored;
  const std::filesystem::path origin = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const char* folder : {"../lib/yoke", "../../lib/yoke"}) {
    if (std::filesystem::exists(origin / folder / name, ignored)) return origin / folder / name;
  }
  return name;
}

const YokeNvshmem& loaded_module() {
  static const YokeNvshmem& calls = *SharedLibrary("NVSHMEM", {module_path()}, "add its folder to LD_LIBRARY_PATH")
                                         .get<const YokeNvshmem>("yoke_nvshmem_2");
  return calls;
}

void check(const Device& device, const char* failure) {
  if (failure != nullptr) throw DeviceError(fmt::format("{}: NVSHMEM: {}", device.label(), failure));
}

std::vector<std::string> identify_processes(const Members& members) {
  const Member& own = members.all[members.first_local()];
  return members.group->all_gather_text(fmt::format("{} {} {}", own.host, getpid(), own.uuid));
}

/// The free memory that every rank can count on.
std::size_t free_on_all(const Members& members) {
  const std::size_t mine = members.local.front().free_bytes() / members.sharing(members.first_local());
  return least_of_ranks(*members.group, mine);
}

}  // namespace

std::string NvshmemSession::obstacle(const Members& members) {
  if (members.libraries() != GpuLibraries::cuda) return "it needs CUDA GPUs";
  const std::vector<std::string> processes = identify_processes(members);
  if (is_unable_to_start) return unable_to_start;
  if (running != nullptr && running->processes_ != processes) {
    return "NVSHMEM starts once in a process, and it has started on other ranks or GPUs";
  }
  try {
    loaded_module();
  } catch (const Unavailable& missing) {
    return missing.what();
  }
  return "";
}

NvshmemSession& NvshmemSession::join(const Members& members) {
  if (running != nullptr) return *running;
  running = new NvshmemSession(members);
  // Registered after CUDA's and NVSHMEM's own handlers, so it runs before them.
  std::atexit([] { report_failure_of([] { running->finish(); }); });
  return *running;
}

NvshmemSession::NvshmemSession(const Members& members)
    : module_(loaded_module()),
      device_(members.local.front()),
      group_(members.group),
      processes_(identify_processes(members)) {
  // The heap grows on demand, up to NVSHMEM_MAX_MEMORY_PER_GPU. Where the driver cannot grow it, it has the fixed size
  // NVSHMEM_SYMMETRIC_SIZE.
  const std::size_t free_before = free_on_all(members);
  const std::size_t largest =
      std::ranges::max(group_->all_gather_values<std::size_t>({&device_.info().memory_bytes, 1}));
  setenv("NVSHMEM_MAX_MEMORY_PER_GPU", std::to_string(round_up(largest, heap_step)).c_str(), 0);
  setenv("NVSHMEM_SYMMETRIC_SIZE", std::to_string(free_before / 4 * 3).c_str(), 0);

  const ScopedDevice current(device_);
  YokeNvshmemId id{};
  group_->agree([&] {
    if (group_->rank() == 0) check(device_, module_.make_id(&id));
  });
  group_->broadcast(std::as_writable_bytes(std::span(&id, 1)), 0);
  {
    const Watchdog watchdog = Watchdog::during(group_->rank(), "nvshmemx_init_attr");
    check(device_, module_.start(&id, group_->rank(), group_->size()));
  }
  is_unable_to_start = least_of_ranks(*group_, module_.is_running() ? 1 : 0) == 0;
  if (is_unable_to_start) throw Unavailable(unable_to_start);
  spare_bytes_ = free_before - std::min(free_before, free_on_all(members));
}

Buffer NvshmemSession::allocate(const Members& members, std::size_t bytes) {
  if (bytes == 0) return {};
  const ScopedDevice current(device_);
  const Watchdog watchdog = Watchdog::during(members.first_local(), "nvshmem_malloc");
  free_unused(*members.group);
  // NVSHMEM destroys its heap when that fails to grow, so it is not asked for what cannot fit.
  const std::size_t room = std::max(spare_bytes_, std::max(free_on_all(members), heap_step) - heap_step);
  members.group->agree([&] {
    if (bytes > room) throw OutOfMemory(device_.label(), bytes, room);
  });
  void* data = nullptr;
  check(device_, module_.allocate(bytes, &data));
  if (bytes <= spare_bytes_) spare_bytes_ -= bytes;
  const auto user = std::make_shared<char>();
  blocks_.push_back({data, bytes, user});
  return Buffer::wrap(members.local.front(), data, bytes, user);
}

void NvshmemSession::free_unused(ProcessGroup& group) {
  std::vector<char> in_use;
  for (const Block& block : blocks_) in_use.push_back(block.user.expired() ? 0 : 1);
  const std::vector<char> all = group.all_gather_values<char>(in_use);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] != 0) in_use[i % in_use.size()] = 1;
  }
  blocks_.remove_if([&, next = in_use.begin()](const Block& block) mutable {
    if (*next++ != 0) return false;
    module_.release(block.data);
    spare_bytes_ += block.bytes;
    return true;
  });
}

void NvshmemSession::launch(const PutRound& round, bool by_blocks, const Stream& stream) const {
  const ScopedDevice current(device_);
  check(device_, module_.launch(&round, by_blocks, stream.native()));
}

// NVSHMEM's threads must stop before CUDA shuts down, and stopping them is a barrier. If this rank is exiting early,
// that barrier would hang the job, so `await_exit` comes first and aborts it instead.
void NvshmemSession::finish() {
  group_->await_exit();
  const ScopedDevice current(device_);
  const Watchdog watchdog = Watchdog::during(group_->rank(), "nvshmem_finalize");
  module_.finish();
}

}  // namespace yoke::detail
