#include <algorithm>
#include <cstring>
#include <span>

#include "stencil/plan/side_rules.hpp"

namespace yoke::detail {
namespace {

using Kind = SideRule::Kind;

template <class Number>
void double_each(std::span<std::byte> cell, bool has_value) {
  for (std::size_t offset = 0; offset < cell.size(); offset += sizeof(Number)) {
    Number number;
    std::memcpy(&number, cell.data() + offset, sizeof number);
    // Without a value the constant is -0, because -0 - x is exactly -x, even when x is zero.
    number = static_cast<Number>(has_value ? number + number : -Number{});
    std::memcpy(cell.data() + offset, &number, sizeof number);
  }
}

}  // namespace

std::vector<Redirect> redirects(const FieldNode& field, const Box<3>& box, int axis, int offset) {
  std::vector<Redirect> all;
  for (const bool high : {false, true}) {
    const Kind kind = (high ? field.sides[axis].high : field.sides[axis].low).kind;
    if (kind <= Kind::wrap || box.empty()) continue;
    const std::int64_t farthest = high ? box.end[axis] + offset - field.domain.size[axis] : -(box.begin[axis] + offset);
    for (int distance = 1; distance <= farthest; ++distance) {
      const int mirrored_by = 2 * distance - 1 + static_cast<int>(field.extra[axis]);
      const int inwards = kind == Kind::fixed ? 0 : kind == Kind::nearest ? distance : mirrored_by;
      all.push_back({high, distance, high ? offset - inwards : offset + inwards});
    }
  }
  return all;
}

std::vector<std::byte> side_constant(const FieldNode& field, const AnySide& side) {
  std::vector<std::byte> cell(field.type.size);
  std::ranges::copy(side.value, cell.begin());
  if (side.kind != Kind::odd_mirror) return cell;
  const auto twice = field.number == element_type_of<double>()  ? double_each<double>
                     : field.number == element_type_of<float>() ? double_each<float>
                     : field.number.size == 8                   ? double_each<std::uint64_t>
                     : field.number.size == 4                   ? double_each<std::uint32_t>
                     : field.number.size == 2                   ? double_each<std::uint16_t>
                                                                : double_each<std::uint8_t>;
  twice(cell, !side.value.empty());
  return cell;
}

}  // namespace yoke::detail
