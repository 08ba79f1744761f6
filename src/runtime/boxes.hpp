#pragma once

// The geometry of strided copies.

#include <cstddef>

#include <yoke/runtime/copy.hpp>

namespace yoke::detail {

/// Returns the same copy, which must not be empty, with contiguous rows and planes merged, and with packed pitches on
/// the unused dimensions. Throws InputError for a null pointer, or for pitches under which rows or planes would
/// overlap.
BoxCopy simplified(BoxCopy box);

/// A copy cut, in order, into boxes of at most `most_bytes`.
class Pieces {
 public:
  Pieces(const BoxCopy& box, std::size_t most_bytes);
  [[nodiscard]] std::size_t size() const { return counts_.bytes(); }
  BoxCopy operator[](std::size_t index) const;

 private:
  BoxCopy box_;
  Extent piece_;
  Extent counts_;  ///< of pieces along each axis
};

/// Calls `visit(to, from)` with the start of each row.
void for_each_row(const BoxCopy& box, const auto& visit) {
  for (std::size_t plane = 0; plane < box.extent.planes; ++plane) {
    auto* to = static_cast<std::byte*>(box.to) + plane * box.to_pitch.plane;
    const auto* from = static_cast<const std::byte*>(box.from) + plane * box.from_pitch.plane;
    for (std::size_t row = 0; row < box.extent.rows; ++row) {
      visit(to + row * box.to_pitch.row, from + row * box.from_pitch.row);
    }
  }
}

void copy_on_host(const BoxCopy& box);

}  // namespace yoke::detail
