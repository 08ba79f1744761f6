#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace yoke::sim {

/// One allocation. Work that uses it shares ownership, so even an incorrect program never touches freed host memory.
struct Block {
  struct Free {
    void operator()(std::byte* memory) const;
  };

  std::unique_ptr<std::byte, Free> data;
  std::size_t bytes = 0;
  int charged_to = -1;  ///< the device whose capacity it takes up, if any
  std::string owner;    ///< a label, for messages
  std::atomic<bool> freed = false;
};

/// The memory of all of a simulation's devices. Thread-safe.
class Heap {
 public:
  explicit Heap(std::vector<std::size_t> capacities)
      : free_bytes_(capacities), least_free_bytes_(std::move(capacities)) {}

  /// Filled with bytes that are NaN as floats. Null if the device, or the host under it, is full.
  std::shared_ptr<Block> allocate(std::size_t bytes, int charged_to, std::string owner);
  std::shared_ptr<Block> release(void* data);
  /// Also finds recently freed blocks. They are kept so that a use after free can be told from a use of host memory.
  [[nodiscard]] std::shared_ptr<Block> find(const void* pointer) const;
  [[nodiscard]] std::size_t free_bytes(int device) const;
  /// The minimum of the free bytes since the last call, which gives the high-water mark.
  std::size_t take_least_free_bytes(int device);

 private:
  mutable std::mutex mutex_;
  std::vector<std::size_t> free_bytes_;
  std::vector<std::size_t> least_free_bytes_;
  std::map<const void*, std::shared_ptr<Block>> blocks_;
  std::deque<const Block*> quarantine_;
  std::size_t quarantined_bytes_ = 0;
};

}  // namespace yoke::sim
