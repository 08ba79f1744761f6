#pragma once

// The registry of memory ranges: which device owns the memory at a pointer, and which devices can access it.

#include <cstddef>
#include <memory>
#include <optional>

#include "runtime/backend.hpp"

namespace yoke::detail {

/// Valid for as long as the memory that it describes.
struct Location {
  MemoryKind kind = MemoryKind::pageable;
  DeviceImpl* owner = nullptr;  ///< null for pageable memory
  const PoolImpl* pool = nullptr;
  bool foreign = false;  ///< not allocated by yoke, so only the driver knows who can reach it
};

/// Keeps a range of memory in the registry while it lives. Foreign memory that is already registered is not added
/// again.
class Registration {
 public:
  Registration(const void* data, std::size_t bytes, const Location& location);
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

 private:
  const void* data_;
};

/// Makes `locate` ask this back end about memory that is not in the registry.
void watch_pointers(const std::shared_ptr<Backend>& backend);

/// Looks only in the registry. Takes no lock for memory that this thread has looked up before.
std::optional<Location> find_listed(const void* pointer);

/// Looks in the registry, and then asks the drivers, starting with that of `device` if one is given.
Location locate(const void* pointer, DeviceImpl* device = nullptr);

/// Whether the device's copies can use this memory directly.
bool reaches(const Device& device, const void* pointer, const Location& location);

}  // namespace yoke::detail
