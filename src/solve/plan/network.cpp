#include "solve/plan/disjoint_sets.hpp"
#include "solve/plan/network.hpp"

namespace yoke::detail::solve {
namespace {

/// For each cell, its conductance to each neighbour.
using Neighbours = std::vector<std::vector<Sparse::Entry>>;

Neighbours neighbours_in(const Network& network) {
  const Index<3> strides{network.size[1] * network.size[2], network.size[2], 1};
  Neighbours neighbours(network.cells.size());
  for (int cell = 0; cell < std::ssize(network.cells); ++cell) {
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_first = cell / strides[axis] % network.size[axis] == 0;
      const auto before = static_cast<int>(cell + strides[axis] * (is_first ? network.size[axis] - 1 : -1));
      const double face = network.cells[cell].faces[axis];
      if (face == 0) continue;
      neighbours[cell].push_back({face, before});
      neighbours[before].push_back({face, cell});
    }
  }
  return neighbours;
}

/// For each cell, an added conductance to a fixed value of zero. One cell of each floating component gets one, which
/// makes the matrix non-singular. If the sources balance, nothing flows through it, so it only selects one of the
/// solutions. It also stops a very small screening from amplifying the sources' rounding errors.
std::vector<double> ties_to_zero(const Network& network, const Neighbours& neighbours) {
  struct Component {
    double wall = 0;
    double screening = 0;
    double strongest = 0;  ///< of its faces
    std::size_t strongest_cell = 0;
  };
  DisjointSets sets(neighbours.size());
  for (std::size_t cell = 0; cell < neighbours.size(); ++cell) {
    for (const Sparse::Entry& link : neighbours[cell]) sets.join(cell, link.column);
  }
  std::vector<Component> components(neighbours.size());
  for (std::size_t cell = 0; cell < neighbours.size(); ++cell) {
    Component& component = components[sets.find(cell)];
    component.wall += network.cells[cell].wall;
    component.screening += network.cells[cell].screening;
    for (const Sparse::Entry& link : neighbours[cell]) {
      if (link.value > component.strongest) component = {component.wall, component.screening, link.value, cell};
    }
  }
  std::vector<double> ties(neighbours.size());
  for (const Component& component : components) {
    if (component.wall == 0 && component.screening < 1e-4 * component.strongest)
      ties[component.strongest_cell] = component.strongest;
  }
  return ties;
}

}  // namespace

CoarseSystem system_of(const Network& network) {
  const Neighbours neighbours = neighbours_in(network);
  const std::vector<double> ties = ties_to_zero(network, neighbours);
  std::vector<int> rows;
  int count = 0;
  for (std::size_t cell = 0; cell < neighbours.size(); ++cell) {
    const Network::Cell& own = network.cells[cell];
    rows.push_back(!neighbours[cell].empty() || own.wall + own.screening > 0 ? count++ : -1);
  }
  Sparse matrix(count);
  std::vector<Sparse::Entry> entries;
  for (std::size_t cell = 0; cell < neighbours.size(); ++cell) {
    if (rows[cell] < 0) continue;
    entries.push_back({network.cells[cell].wall + network.cells[cell].screening + ties[cell], rows[cell]});
    for (const auto& [face, neighbour] : neighbours[cell]) {
      entries.push_back({face, rows[cell]});
      entries.push_back({-face, rows[neighbour]});
    }
    matrix.add_row(entries);
  }
  return {std::move(matrix), std::move(rows)};
}

}  // namespace yoke::detail::solve
