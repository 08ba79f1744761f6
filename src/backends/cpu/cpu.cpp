#include <algorithm>
#include <atomic>
#include <cstdlib>

#include <sys/mman.h>

#include <yoke/core/size.hpp>

#include "backends/common/threaded_stream.hpp"
#include "backends/cpu/cpu.hpp"
#include "backends/cpu/stream.hpp"
#include "backends/cpu/workers.hpp"
#include "runtime/host.hpp"
#include "runtime/numa.hpp"

namespace yoke::cpu {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

bool is_large(std::size_t bytes) { return bytes >= 2 * huge_page_bytes; }

void release_memory(void* data, std::size_t bytes) {
  if (is_large(bytes)) madvise(data, bytes / page_bytes * page_bytes, MADV_DONTNEED);  // malloc might keep the pages
  std::free(data);
}

class CpuPool final : public detail::PoolImpl {
 public:
  using PoolImpl::PoolImpl;

  void* allocate(std::size_t bytes, detail::StreamImpl& /*stream*/) override {
    return device().impl().allocate(bytes, kind());
  }
  void release(void* data, std::size_t bytes, detail::StreamImpl& stream) override {
    stream.call([data, bytes] { release_memory(data, bytes); });
  }
};

class CpuDevice final : public detail::DeviceImpl {
 public:
  CpuDevice(detail::Backend& backend, const DeviceInfo& info, DeviceImpl* whole = nullptr)
      : DeviceImpl(backend, info, whole), workers_(info.processors, info.numa_node) {}

  std::size_t free_bytes() override { return detail::host_available_bytes(); }
  bool has_peer_access_to(DeviceImpl& /*owner*/) override { return true; }

  void* allocate(std::size_t bytes, MemoryKind /*kind*/) override {
    void* data = nullptr;
    const std::size_t alignment = is_large(bytes) ? huge_page_bytes : detail::buffer_alignment;
    if (!detail::host_has_room_for(bytes) || posix_memalign(&data, alignment, bytes) != 0) return nullptr;
    if (!is_large(bytes) || commit(static_cast<std::byte*>(data), bytes)) return data;
    release_memory(data, bytes);
    return nullptr;
  }
  void release(void* data, std::size_t bytes, MemoryKind /*kind*/) override { release_memory(data, bytes); }

  std::unique_ptr<detail::PoolImpl> make_pool(MemoryKind kind) override {
    return std::make_unique<CpuPool>(handle(), kind);
  }
  std::unique_ptr<detail::StreamImpl> make_stream(Stream::Priority priority) override {
    return cpu::make_stream(handle(), workers_, priority);
  }
  std::unique_ptr<detail::EventImpl> make_event(Event::Timing timing) override {
    return detail::make_threaded_event(handle(), timing);
  }

 private:
  /// Touches every page now. The kernel counts only touched pages as used, so the next allocation would otherwise be
  /// promised the same memory. Other ranks may be allocating too, so this checks as it goes, and returns false once the
  /// remaining pages no longer fit.
  bool commit(std::byte* data, std::size_t bytes) {
    constexpr std::int64_t tasks_between_checks = 32;
    std::atomic<bool> fits = true;
    madvise(data, bytes, MADV_HUGEPAGE);
    workers_.run(static_cast<std::int64_t>(ceil_div(bytes, huge_page_bytes)), [&](std::int64_t task) {
      const detail::ScopedMemoryNode placement(info().numa_node);
      const std::size_t begin = static_cast<std::size_t>(task) * huge_page_bytes;
      const std::size_t end = std::min(begin + huge_page_bytes, bytes);
      if (fits && (task + 1) % tasks_between_checks == 0 && !detail::host_has_pages_for(bytes - begin)) fits = false;
      if (!fits) return;
      for (std::size_t offset = begin; offset < end; offset += page_bytes) data[offset] = std::byte{0};
    });
    return fits;
  }

  Workers workers_;
};

class CpuBackend final : public detail::Backend {
 public:
  CpuBackend(std::vector<int> cpus, std::shared_ptr<Backend> parent)
      : cpus_(std::move(cpus)), parent_(std::move(parent)) {}

  std::shared_ptr<Backend> split(detail::DeviceImpl& whole, int count) override {
    auto parts = std::make_shared<CpuBackend>(cpus_, shared_from_this());
    for (int index = 0; index < count; ++index) {
      // If there are more partitions than CPUs, neighbouring partitions share one.
      const auto first_of = [&](std::size_t total) { return total * index / count; };
      const auto share_of = [&](std::size_t total) {
        return std::max<std::size_t>(1, total * (index + 1) / count - first_of(total));
      };
      DeviceInfo info =
          detail::partition_info(whole.info(), index, count, static_cast<int>(share_of(whole.info().processors)));
      info.numa_node =
          detail::numa_node_of_cpus(std::span(cpus_).subspan(first_of(cpus_.size()), share_of(cpus_.size())));
      parts->add(std::make_unique<CpuDevice>(*parts, info, &whole));
    }
    return parts;
  }

 private:
  std::vector<int> cpus_;
  std::shared_ptr<Backend> parent_;
};

}  // namespace

std::shared_ptr<detail::Backend> open() {
  const std::vector<int> cpus = detail::in_topology_order(detail::allowed_cpus());
  auto backend = std::make_shared<CpuBackend>(cpus, nullptr);
  backend->add(std::make_unique<CpuDevice>(
      *backend, DeviceInfo{.backend = "cpu",
                           .label = "cpu",
                           .name = detail::processor_name(),
                           .uuid = "CPU-" + detail::host_name(),
                           .numa_node = detail::numa_node_of_cpus(cpus),
                           .memory_bytes = detail::host_total_bytes(),
                           .processors = detail::within_cpu_quota(static_cast<int>(cpus.size()))}));
  return backend;
}

}  // namespace yoke::cpu
