#pragma once

#include <cstddef>
#include <cstdint>

#include <yoke/runtime/detail/launch.hpp>

namespace yoke::sim {

/// The bytes of a non-empty strided box, whose rows rise in address and do not overlap.
class Region {
 public:
  /// Throws InputError for pitches under which rows would overlap.
  Region(const void* data, const Pitch& pitch, const Extent& extent);

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return extent_.bytes(); }
  [[nodiscard]] std::size_t rows() const { return extent_.rows * extent_.planes; }
  [[nodiscard]] std::span<std::byte> row(std::size_t index) const;
  [[nodiscard]] std::uintptr_t begin() const { return reinterpret_cast<std::uintptr_t>(data_); }
  [[nodiscard]] std::uintptr_t end() const { return end_; }

  /// Whether the two share a byte. Exact: boxes that only interleave do not.
  [[nodiscard]] bool overlaps(const Region& other) const;

 private:
  [[nodiscard]] bool touches(std::uintptr_t first, std::uintptr_t past_last) const;

  std::byte* data_;
  Pitch pitch_;
  Extent extent_;
  std::uintptr_t end_;
};

}  // namespace yoke::sim
