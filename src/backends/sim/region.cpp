#include <algorithm>

#include "backends/sim/region.hpp"
#include "runtime/boxes.hpp"

namespace yoke::sim {

Region::Region(const void* data, const Pitch& pitch, const Extent& extent)
    : data_(static_cast<std::byte*>(const_cast<void*>(data))) {
  const BoxCopy box = detail::simplified({data_, pitch, data_, pitch, extent});
  pitch_ = box.to_pitch;
  extent_ = box.extent;
  end_ = begin() + (extent_.planes - 1) * pitch_.plane + (extent_.rows - 1) * pitch_.row + extent_.row_bytes;
}

std::span<std::byte> Region::row(std::size_t index) const {
  return {data_ + index / extent_.rows * pitch_.plane + index % extent_.rows * pitch_.row, extent_.row_bytes};
}

bool Region::touches(std::uintptr_t first, std::uintptr_t past_last) const {
  if (past_last <= begin() || first >= end_) return false;
  // Rows rise in address, so it is enough to test the last row that starts before the range ends.
  const std::size_t last_byte = past_last - 1 - begin();
  const std::size_t plane = std::min(last_byte / pitch_.plane, extent_.planes - 1);
  const std::size_t row = std::min((last_byte - plane * pitch_.plane) / pitch_.row, extent_.rows - 1);
  return begin() + plane * pitch_.plane + row * pitch_.row + extent_.row_bytes > first;
}

bool Region::overlaps(const Region& other) const {
  if (other.end_ <= begin() || other.begin() >= end_) return false;
  const bool fewer = rows() <= other.rows();
  const Region& walked = fewer ? *this : other;
  const Region& probed = fewer ? other : *this;
  for (std::size_t index = 0; index < walked.rows(); ++index) {
    const auto first = reinterpret_cast<std::uintptr_t>(walked.row(index).data());
    if (probed.touches(first, first + walked.extent_.row_bytes)) return true;
  }
  return false;
}

}  // namespace yoke::sim
