#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/io/array.hpp>

#include "io/convert.hpp"

namespace yoke {
namespace {

void check_info(const std::string& name, const ArrayInfo& info) {
  const auto& [z, y, x] = info.shape.at;
  if (info.dimensions < 1 || info.dimensions > 3 || (info.dimensions < 3 && z != 1) ||
      (info.dimensions < 2 && y != 1)) {
    throw InputError(fmt::format("{} cannot have shape {} in {}D", name, to_string(info.shape), info.dimensions));
  }
  if (std::min({z, y, x}) <= 0 || info.type.size == 0 || info.components < 0) {
    throw InputError(fmt::format("{} is empty: its shape is {}", name, to_string(info.shape, info.dimensions)));
  }
  // The factor of two leaves room for headers and padding.
  checked_product(
      std::array<std::int64_t, 6>{z, y, x, info.numbers_per_cell(), static_cast<std::int64_t>(info.type.size), 2},
      name);
}

void check_box(const std::string& name, const ArrayInfo& info, const Box<3>& box) {
  if (info.whole().contains(box)) return;
  throw InputError(fmt::format("{} is outside {}, whose shape is {}", to_string(box), name, to_string(info.shape)));
}

}  // namespace

std::vector<std::int64_t> ArrayInfo::extents() const {
  std::vector<std::int64_t> all(std::end(shape.at) - dimensions, std::end(shape.at));
  if (components > 0) all.push_back(components);
  return all;
}

std::vector<Box<3>> slabs_of(const Box<3>& box, std::int64_t max_cells) {
  if (box.empty()) return {};
  Index<3> step{};
  for (int axis = 2; axis >= 0; --axis) {
    step[axis] = std::clamp<std::int64_t>(max_cells, 1, box.extent(axis));
    max_cells /= box.extent(axis);
  }
  std::vector<Box<3>> slabs;
  for (std::int64_t z = box.begin[0]; z < box.end[0]; z += step[0]) {
    for (std::int64_t y = box.begin[1]; y < box.end[1]; y += step[1]) {
      for (std::int64_t x = box.begin[2]; x < box.end[2]; x += step[2]) {
        slabs.push_back(box & Box<3>{{z, y, x}, Index<3>{z, y, x} + step});
      }
    }
  }
  return slabs;
}

ArrayReader::ArrayReader(std::string name, const ArrayInfo& info) : name_(std::move(name)), info_(info) {
  check_info(name_, info_);
}

void ArrayReader::read(const Box<3>& box, ElementType as_type, void* out) const {
  check_box(name_, info_, box);
  if (!box.empty()) read_converted(box, as_type, out);
}

void ArrayReader::read_converted(const Box<3>& box, ElementType as_type, void* out) const {
  // Booleans are always converted, because a file may hold any byte where a bool may hold only 0 or 1.
  if (as_type == type() && as_type.kind != ElementType::Kind::boolean) {
    read_stored(box, static_cast<std::byte*>(out));
    return;
  }
  std::vector<std::byte> stored(box.cells() * info_.cell_bytes());
  read_stored(box, stored.data());
  detail::convert(type(), stored.data(), as_type, out, box.cells() * info_.numbers_per_cell(), name_);
}

ArrayWriter::ArrayWriter(std::string name, const ArrayInfo& info) : name_(std::move(name)), info_(info) {
  check_info(name_, info_);
}

void ArrayWriter::write(const Box<3>& box, const void* cells) {
  check_box(name_, info_, box);
  if (!box.empty()) write_stored(box, static_cast<const std::byte*>(cells));
}

}  // namespace yoke
