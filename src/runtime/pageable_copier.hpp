#pragma once

#include <cstddef>
#include <vector>

#include <yoke/runtime/memory.hpp>

namespace yoke::detail {

/// Copies between one device and ordinary host memory at the speed of the link. A driver passes such memory through a
/// pinned buffer with a single thread, which is several times slower than PCIe. Here several threads each have a
/// buffer.
class PageableCopier {
 public:
  static constexpr std::size_t piece_bytes = std::size_t{1} << 20;
  /// Smaller copies would not repay the starting of the threads.
  static constexpr std::size_t least_bytes = 4 * piece_bytes;

  /// Does what `yoke::copy` does, for any two pointers. If it uses its threads, it waits for `stream` and for the copy.
  /// Every call's stream must be of the same device.
  void copy(void* to, const void* from, std::size_t bytes, const Stream& stream);

 private:
  struct Worker {
    Buffer pinned;
    Stream stream;  ///< declared last, so that its work ends before the buffer is freed
  };

  void add_workers(const Device& device);

  std::vector<Worker> workers_;  ///< made by the first large copy
};

}  // namespace yoke::detail
