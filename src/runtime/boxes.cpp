#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>

#include "runtime/boxes.hpp"

namespace yoke::detail {
namespace {

void check_side(const char* side, const void* data, const Pitch& pitch, const Extent& extent) {
  if (data == nullptr) throw InputError(fmt::format("the {} of a copy is a null pointer", side));
  if (extent.rows > 1 && pitch.row < extent.row_bytes) {
    throw InputError(fmt::format("the {} of a copy has a pitch of {} bytes, less than its rows of {} bytes", side,
                                 pitch.row, extent.row_bytes));
  }
  if (extent.planes > 1 && (pitch.plane / pitch.row < extent.rows || pitch.plane % pitch.row != 0)) {
    throw InputError(
        fmt::format("the {} of a copy has a plane pitch of {} bytes; it must be {} or more rows of {} bytes", side,
                    pitch.plane, extent.rows, pitch.row));
  }
}

}  // namespace

BoxCopy simplified(BoxCopy box) {
  auto& [to, to_pitch, from, from_pitch, extent] = box;
  const auto make_planes_rows = [&box] {
    box.extent = {box.extent.row_bytes, box.extent.planes};
    box.to_pitch.row = box.to_pitch.plane;
    box.from_pitch.row = box.from_pitch.plane;
  };
  if (extent.rows == 1) make_planes_rows();
  check_side("target", to, to_pitch, extent);
  check_side("source", from, from_pitch, extent);

  if (to_pitch.plane == to_pitch.row * extent.rows && from_pitch.plane == from_pitch.row * extent.rows) {
    extent = {extent.row_bytes, extent.rows * extent.planes};
  }
  if (to_pitch.row == extent.row_bytes && from_pitch.row == extent.row_bytes) {
    extent.row_bytes *= extent.rows;
    make_planes_rows();
  }
  for (Pitch* pitch : {&to_pitch, &from_pitch}) {
    if (extent.rows == 1) pitch->row = extent.row_bytes;
    if (extent.planes == 1) pitch->plane = pitch->row * extent.rows;
  }
  return box;
}

Pieces::Pieces(const BoxCopy& box, std::size_t most_bytes) : box_(box) {
  const Extent& whole = box.extent;
  piece_.row_bytes = std::min(whole.row_bytes, most_bytes);
  piece_.rows = std::min(whole.rows, most_bytes / piece_.row_bytes);
  piece_.planes = std::min(whole.planes, most_bytes / (piece_.row_bytes * piece_.rows));
  counts_ = {ceil_div(whole.row_bytes, piece_.row_bytes), ceil_div(whole.rows, piece_.rows),
             ceil_div(whole.planes, piece_.planes)};
}

BoxCopy Pieces::operator[](std::size_t index) const {
  const std::size_t byte = index % counts_.row_bytes * piece_.row_bytes;
  const std::size_t row = index / counts_.row_bytes % counts_.rows * piece_.rows;
  const std::size_t plane = index / counts_.row_bytes / counts_.rows * piece_.planes;
  const auto offset = [&](const Pitch& pitch) { return plane * pitch.plane + row * pitch.row + byte; };
  return {static_cast<std::byte*>(box_.to) + offset(box_.to_pitch),
          box_.to_pitch,
          static_cast<const std::byte*>(box_.from) + offset(box_.from_pitch),
          box_.from_pitch,
          {std::min(piece_.row_bytes, box_.extent.row_bytes - byte), std::min(piece_.rows, box_.extent.rows - row),
           std::min(piece_.planes, box_.extent.planes - plane)}};
}

void copy_on_host(const BoxCopy& box) {
  for_each_row(box, [&](void* to, const void* from) { std::memcpy(to, from, box.extent.row_bytes); });
}

}  // namespace yoke::detail
