#pragma once

// What the two kinds of pass on a CPU share: cells by their index, tiles, and calls of a stage's kernel.

#include <algorithm>
#include <atomic>
#include <cstring>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <yoke/stencil/detail/kernels.hpp>

namespace yoke::detail {

/// Cells in memory, by their index in the grid.
struct View {
  std::byte* data = nullptr;  ///< the cell at `origin`
  Index<3> origin{};
  std::ptrdiff_t stride_y = 0;
  std::ptrdiff_t stride_z = 0;
  std::ptrdiff_t cell_bytes = 0;

  [[nodiscard]] std::ptrdiff_t offset(const Index<3>& cell) const {
    const Index<3> local = cell - origin;
    return local[0] * stride_z + local[1] * stride_y + local[2];
  }
  [[nodiscard]] std::byte* address(const Index<3>& cell) const { return data + offset(cell) * cell_bytes; }
  [[nodiscard]] CellPointer pointer(const Index<3>& cell) const { return {address(cell), stride_y, stride_z}; }
};

inline void copy_box(const View& to, const View& from, const Box<3>& box) {
  for (Index<3> row = box.begin; row[0] < box.end[0]; ++row[0]) {
    for (row[1] = box.begin[1]; row[1] < box.end[1]; ++row[1])
      std::memcpy(to.address(row), from.address(row), box.extent(2) * to.cell_bytes);
  }
}

/// Like `copy_box`, but with non-temporal stores, for cells that will have left the cache before they are read.
inline void stream_box(const View& to, const View& from, const Box<3>& box) {
#ifdef __SSE2__
  constexpr std::size_t line = 64;
  const std::size_t bytes = box.extent(2) * to.cell_bytes;
  for (Index<3> row = box.begin; row[0] < box.end[0]; ++row[0]) {
    for (row[1] = box.begin[1]; row[1] < box.end[1]; ++row[1]) {
      std::byte* const target = to.address(row);
      const std::byte* const source = from.address(row);
      const std::size_t first = std::min(bytes, -reinterpret_cast<std::uintptr_t>(target) % line);
      const std::size_t end = bytes - (bytes - first) % line;
      std::memcpy(target, source, first);
      for (std::size_t at = first; at < end; at += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(target + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + at)));
      }
      std::memcpy(target + end, source + end, bytes - end);
    }
  }
  _mm_sfence();
#else
  copy_box(to, from, box);
#endif
}

/// Tiles are numbered from the ends of rows inwards. Those by a wall tend to be the slowest, so they should not be left
/// for last.
inline Box<3> tile_at(const Box<3>& work, const Index<3>& tile, std::int64_t number) {
  Index<3> corner = work.begin;
  for (const int axis : {1, 0}) {
    const std::int64_t tiles = ceil_div(work.extent(axis), tile[axis]);
    corner[axis] += number % tiles * tile[axis];
    number /= tiles;
  }
  const std::int64_t last = ceil_div(work.extent(2), tile[2]) - 1;
  corner[2] += (number % 2 == 0 ? number / 2 : last - number / 2) * tile[2];
  return Box<3>{corner, corner + tile} & work;
}

/// `percent` has the meaning of `StepOptions::tile`.
inline Index<3> scaled_tile(Index<3> tile, int dimensions, int percent) {
  const int axis = dimensions == 3 ? 1 : 2;
  if (percent > 0)
    tile[axis] = round_up<std::int64_t>(ceil_div<std::int64_t>(tile[axis] * percent, 100), axis == 2 ? host_lanes : 1);
  return tile;
}

/// Runs a kernel on a block whose operands and box are set. If `totals` is not null, its reductions are combined into
/// those, which lie `stride` apart.
inline void call_kernel(HostFunction kernel, const StageKernels& stage, const SweepArgs& args, HostBlock& block,
                        Partial* totals, std::ptrdiff_t stride) {
  Partial partials[max_reductions];
  ReduceOps ops{};
  for (const OperandInfo& operand : stage.operands) {
    if (operand.role != Role::reduction) continue;
    partials[ops.count] = {identity(operand.op), 0};
    ops.at[ops.count++] = operand.op;
  }
  unsigned stray = 0;
  block.parameters = &args.parameters;
  block.partials = partials;
  block.stray = &stray;
  kernel(stage.functor.get(), block);
  if (stray != 0) std::atomic_ref(*args.stray).store(stray, std::memory_order_relaxed);
  for (int r = 0; r < ops.count && totals != nullptr; ++r)
    totals[r * stride] = combine(ops.at[r], totals[r * stride], partials[r]);
}

}  // namespace yoke::detail
