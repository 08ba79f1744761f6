#pragma once

// What a file built by a SYCL compiler gives the library: sweeps in which a work-item updates one cell at a time.

#include <cstddef>
#include <cstdint>

#include <yoke/stencil/detail/kernels.hpp>

namespace yoke::detail {

/// The cells of a tile, which a work-group takes at once.
inline constexpr int item_tile_cells = 256;

/// How tiles, each of one plane, cover `work`.
struct ItemTiling {
  int width_log2;  ///< of a tile
  std::uint32_t tiles_x;
  std::uint32_t tiles_y;
  std::uint32_t tiles;
  std::uint32_t run;  ///< the tiles of one work-group, which yields one partial; 1 without reductions
};

struct SyclSweeps {
  void (*sweep)(const Stream& stream, const void* functor, const SweepArgs& args, const ItemTiling& tiling);
  /// Adds up each of `count` rows of partials, and resets them to the identity.
  void (*total)(const Stream& stream, Partial* ring, std::ptrdiff_t items, ReduceOps ops, Partial* totals, int count);
};

}  // namespace yoke::detail
