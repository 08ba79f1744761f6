#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>

#include <yoke/core/error.hpp>
#include <yoke/runtime/copy.hpp>

#include "runtime/host.hpp"
#include "runtime/pageable_copier.hpp"

namespace yoke::detail {
namespace {

/// A core copies about 7 GB/s, so this many fill a link of PCIe 5.
constexpr int most_workers = 8;

bool is_pageable(const void* pointer) { return pointer_info(pointer).kind == MemoryKind::pageable; }

}  // namespace

void PageableCopier::add_workers(const Device& device) {
  const int count = std::min(most_workers, within_cpu_quota(static_cast<int>(allowed_cpus().size())));
  try {
    while (std::ssize(workers_) < count)
      workers_.push_back({Buffer(device, piece_bytes, MemoryKind::pinned), Stream(device)});
  } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): fewer workers, or none, are only slower
  }
}

void PageableCopier::copy(void* to, const void* from, std::size_t bytes, const Stream& stream) {
  const bool gains = bytes >= least_bytes && is_pageable(from) != is_pageable(to);
  if (gains && workers_.empty()) add_workers(stream.device());
  if (!gains || workers_.size() < 2) return yoke::copy(to, from, bytes, stream);

  const bool uploads = is_pageable(from);
  std::atomic<std::size_t> next = 0;
  const auto copy_pieces = [&](const Worker& worker) {
    for (std::size_t first = 0; (first = next.fetch_add(piece_bytes)) < bytes;) {
      const std::size_t length = std::min(piece_bytes, bytes - first);
      void* const target = static_cast<std::byte*>(to) + first;
      const void* const source = static_cast<const std::byte*>(from) + first;
      void* const pinned = worker.pinned.data();
      if (uploads) std::memcpy(pinned, source, length);
      yoke::copy(uploads ? target : pinned, uploads ? pinned : source, length, worker.stream);
      worker.stream.sync();
      if (!uploads) std::memcpy(target, pinned, length);
    }
  };

  stream.sync();
  std::vector<std::future<void>> running;
  running.reserve(workers_.size());
  for (const Worker& worker : workers_)
    running.push_back(std::async(std::launch::async, copy_pieces, std::cref(worker)));
  for (std::future<void>& each : running) each.get();
}

}  // namespace yoke::detail
