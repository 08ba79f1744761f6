#pragma once

// The work of a GatherAction. Each device writes a share, the step's transport copies every share to every device, and
// then each device computes its result from all the shares.

#include <cstddef>
#include <string>
#include <vector>

#include <yoke/core/box.hpp>
#include <yoke/runtime/detail/launch.hpp>

namespace yoke::detail {

/// One device's cells of a field.
struct OwnedCells {
  void* first = nullptr;  ///< the cell at `box.begin`
  Box<3> box{};
  std::ptrdiff_t stride_y = 0;
  std::ptrdiff_t stride_z = 0;

  template <class T>
  [[nodiscard]] YOKE_FUNCTION T& at(const Index<3>& cell) const {
    const Index<3> local = cell - box.begin;
    return static_cast<T*>(first)[local[0] * stride_z + local[1] * stride_y + local[2]];
  }
};

struct GatherArgs {
  int local = 0;
  OwnedCells read;
  OwnedCells written;
  std::byte* share = nullptr;         ///< this device's
  const std::byte* shares = nullptr;  ///< of all devices, in order and without gaps
  double* scalar = nullptr;           ///< every device has a copy, and all must set theirs alike
  /// If this points to a non-zero word, kernels must have no lasting effect.
  const int* skip = nullptr;
  std::vector<MemoryAccess> accesses;
};

class Gatherer {
 public:
  virtual ~Gatherer() = default;

  /// What is shared, for `explain()`.
  [[nodiscard]] virtual std::string name() const = 0;
  /// The size of a device's share, which must be a multiple of 8. `device` may be any device of the team.
  [[nodiscard]] virtual std::size_t share_bytes(int device) const = 0;

  // Both only issue work to the stream. They may be called for different devices from different threads.
  virtual void contribute(const Stream& stream, const GatherArgs& args) const = 0;
  virtual void finish(const Stream& stream, const GatherArgs& args) const = 0;
};

}  // namespace yoke::detail
