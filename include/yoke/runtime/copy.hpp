#pragma once

#include <cstddef>
#include <span>

#include <yoke/runtime/stream.hpp>

namespace yoke {

/// The size of a strided box of bytes.
struct Extent {
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t planes = 1;

  [[nodiscard]] constexpr std::size_t bytes() const { return row_bytes * rows * planes; }
};

/// The distance in bytes from one row to the next, and from one plane to the next. `plane` is a multiple of `row`.
struct Pitch {
  std::size_t row = 0;
  std::size_t plane = 0;

  static constexpr Pitch packed(const Extent& extent) { return {extent.row_bytes, extent.row_bytes * extent.rows}; }
};

struct BoxCopy {
  void* to = nullptr;
  Pitch to_pitch;
  const void* from = nullptr;
  Pitch from_pitch;
  Extent extent;
};

enum class Route {
  direct,
  staged,  ///< through pinned host memory, in pipelined pieces
};

/// Copies between any two pointers, in the order of any device's stream: directly where access is enabled, else staged.
/// Keep both sides alive until the stream has done it.
void copy(void* to, const void* from, std::size_t bytes, const Stream& stream);
void copy(const BoxCopy& box, const Stream& stream);

/// Copies through pinned host memory even where a direct route exists, as around a faulty link.
void copy_staged(const BoxCopy& box, const Stream& stream);

/// The route that `copy` takes.
Route copy_route(const void* to, const void* from, const Stream& stream);

/// Copies all the boxes by the loads and stores of a kernel on the stream's device, which must be able to reach both
/// sides. Many small or thin boxes cost one launch. No box may write what another reads.
void copy_by_kernel(std::span<const BoxCopy> boxes, const Stream& stream);

void fill_bytes(void* to, std::byte value, std::size_t bytes, const Stream& stream);

}  // namespace yoke
