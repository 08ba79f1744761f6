#include <algorithm>
#include <stdexcept>

#include "stencil/oracle.hpp"

namespace yoke::test {

double& Oracle::at(int field, const Index<3>& index) {
  if (!cells_.contains(index)) throw std::out_of_range("the oracle read outside the grid");
  std::vector<double>& values = fields_[field];
  if (values.empty()) values.resize(cells_.cells());
  const Index<3> local = index - cells_.begin;
  return values[(local[0] * cells_.extent(1) + local[1]) * cells_.extent(2) + local[2]];
}

void Oracle::apply(const Box<3>& box, const std::function<void(Cell&)>& update) {
  Cell cell(*this);
  for_each_cell(box, [&](const Index<3>& index) {
    cell.index = index;
    update(cell);
  });
  for (const Cell::Write& write : cell.writes) at(write.field, write.index) = write.value;
}

double Oracle::Cell::read(int number, const Index<3>& offset) const {
  Index<3> at = index + offset;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t size = oracle_.domain_.size[axis];
    if (at[axis] >= 0 && at[axis] < size) continue;
    if (oracle_.domain_.boundaries[axis] == periodic) at[axis] = (at[axis] % size + size) % size;
    if (oracle_.domain_.boundaries[axis] == clamped) at[axis] = std::clamp<std::int64_t>(at[axis], 0, size - 1);
  }
  return oracle_.at(number, at);
}

}  // namespace yoke::test
