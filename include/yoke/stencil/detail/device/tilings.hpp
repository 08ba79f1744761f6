#pragma once

// How the library tells each GPU kernel to cover its work.

#include <yoke/core/box.hpp>
#include <yoke/core/detail/warp.hpp>

namespace yoke::detail {

/// A quad is the unit in which the 2D fused kernel moves cells. A link invalidates at most one at each side of a warp.
inline constexpr int quad_cells = 4;

struct PlainTiling {
  Index<3> origin;
  unsigned tiles[3];
  /// In 3D, this many tiles along z run at about the same time, so that they find each other's planes in the cache.
  unsigned together;
};

/// A block's shape, and its share of the work. To balance the load, the strips are laid end to end on a line, where
/// each iteration has a length proportional to its cost. Every block takes an equal length of that line.
struct RowTiling {
  /// The buffers before the first link: one is read while the others are being loaded.
  static constexpr int first_buffers = 3;

  int links;
  int columns;
  int movers;          ///< in each column: one that loads and stores, or one for each
  int buffers_offset;  ///< in shared memory
  int buffer_bytes;
  int origin_x;
  int rim_x;    ///< the cells that a block computes on each side of its strip
  int owned_x;  ///< the width of a strip
  int iterations;
  int twin_distance;  ///< the rows from the work to its twin, which a second row of blocks takes

  /// Steady strips are those in which no cell needs a test. They start at strip `steady_begin`, and come last on the
  /// line.
  int steady_begin;
  int steady_strips;
  int edge_strips;
  int steady_cost;  ///< of an iteration
  int edge_cost;
  int start_cost;  ///< of starting on another strip
  std::int64_t share;

  [[nodiscard]] YOKE_FUNCTION std::int64_t strip_length(int cost) const {
    return start_cost + std::int64_t{iterations} * cost;
  }

  /// Calls `body(strip, first iteration, end iteration)` for each strip that the block has a part of.
  template <class F>
  YOKE_FUNCTION void for_each_piece(unsigned block, F body) const {
    const std::int64_t edges_length = edge_strips * strip_length(edge_cost);
    const std::int64_t end = (block + 1) * share;
    for (std::int64_t at = block * share; at < end;) {
      const bool edge = at < edges_length;
      const int cost = edge ? edge_cost : steady_cost;
      const std::int64_t along = edge ? at : at - edges_length;
      const auto number = static_cast<int>(along / strip_length(cost));
      if (!edge && number >= steady_strips) return;
      const std::int64_t strip_start = at - (along - number * strip_length(cost));
      const auto period_at = [&](std::int64_t position) {
        return static_cast<int>(std::clamp<std::int64_t>((position - strip_start - start_cost) / cost, 0, iterations));
      };
      const int strip = !edge ? steady_begin + number : number < steady_begin ? number : number + steady_strips;
      if (period_at(at) < period_at(end)) body(strip, period_at(at), period_at(end));
      at = strip_start + strip_length(cost);
    }
  }
};

/// Strips in x, bands in y, and chunks in z.
struct PlaneTiling {
  int origin_x;
  int strips;
  int bands;
  int chunks;
  /// For each block, the planes that it has left while it is running, and otherwise 0. See `Patch::keep_pace`.
  int* planes_left;
};

}  // namespace yoke::detail
