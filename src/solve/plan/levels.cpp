#include <algorithm>

#include "solve/plan/levels.hpp"

namespace yoke::detail::solve {
namespace {

Widths merged(const Widths& fine) {
  Widths coarse((fine.size() + 1) / 2);
  for (std::size_t cell = 0; cell < fine.size(); ++cell) coarse[cell / 2] += fine[cell];
  return coarse;
}

LevelShape coarsened(const Problem& problem, const LevelShape& fine) {
  // Halving an axis divides its coupling by 4. So the strongest axis is halved together with every axis whose coupling
  // is within about a factor of 2 of it.
  constexpr double alike = 2.25;
  std::array<double, 3> strengths{-1, -1, -1};
  for (int axis = 0; axis < 3; ++axis) {
    const double width = std::ranges::max(fine.widths[axis]);
    if (fine.widths[axis].size() > 1) strengths[axis] = problem.axes[axis].coupling / (width * width);
  }
  LevelShape coarse{fine.widths};
  for (int axis = 0; axis < 3; ++axis) {
    if (alike * strengths[axis] < std::ranges::max(strengths)) continue;
    coarse.halved[axis] = 1;
    coarse.widths[axis] = merged(fine.widths[axis]);
  }
  return coarse;
}

/// From the centre of an outermost cell to where its side's value is given.
double wall_distance(End end, double width) { return end == End::fixed_face ? width / 2 : (width + 1) / 2; }

/// From the centre of a cell to that of the one before it.
double face_distance(const Widths& widths, std::size_t cell) {
  return (widths[cell] + widths[(cell + widths.size() - 1) % widths.size()]) / 2;
}

}  // namespace

Box<3> LevelShape::whole() const { return {{}, {std::ssize(widths[0]), std::ssize(widths[1]), std::ssize(widths[2])}}; }

Box<3> LevelShape::unknowns() const {
  Box<3> box = whole();
  for (int axis = 0; axis < 3; ++axis) {
    if (widths[axis].front() == 0) ++box.begin[axis];
    if (widths[axis].back() == 0) --box.end[axis];
  }
  return box;
}

std::vector<LevelShape> plan_levels(const Problem& problem, const Coarsest& coarsest) {
  std::vector<LevelShape> levels(1);
  for (int axis = 0; axis < 3; ++axis) {
    Widths& widths = levels.front().widths[axis];
    widths.assign(problem.axes[axis].size, 1);
    if (problem.axes[axis].low == End::fixed_cell) widths.front() = 0;
    if (problem.axes[axis].high == End::fixed_cell) widths.back() = 0;
  }
  const auto is_too_large = [&](const Box<3>& whole) {
    return whole.cells() > coarsest.cells || std::ranges::max(whole.end.at) > coarsest.length;
  };
  while (is_too_large(levels.back().whole())) levels.push_back(coarsened(problem, levels.back()));
  return levels;
}

std::vector<AxisLinks> uniform_links(const Axis& axis, const Widths& widths) {
  const std::size_t size = widths.size();
  std::vector<AxisLinks> links(size);
  for (std::size_t cell = 0; cell < size; ++cell) {
    const double width = widths[cell];
    if (width == 0) continue;
    const auto link = [&](End end, bool is_outermost, std::size_t face) {
      if (!is_outermost || (end == End::periodic && size > 1))
        return axis.coupling / face_distance(widths, face) / width;
      return is_fixed(end) ? axis.coupling / wall_distance(end, width) / width : 0;
    };
    const bool is_first = cell == 0 || widths[cell - 1] == 0;
    const bool is_last = cell + 1 == size || widths[cell + 1] == 0;
    links[cell] = {link(axis.low, is_first, cell), link(axis.high, is_last, (cell + 1) % size),
                   is_first && is_fixed(axis.low), is_last && is_fixed(axis.high)};
  }
  return links;
}

std::vector<Shares> restriction_shares(const Widths& fine, const Widths& coarse, bool mean) {
  if (fine.size() == coarse.size()) return std::vector(coarse.size(), Shares{1, 0});
  std::vector<Shares> shares;
  for (std::size_t cell = 0; cell < coarse.size(); ++cell) {
    const auto share = [&](std::size_t child) {
      if (child == fine.size() || fine[child] == 0) return 0.0F;
      return mean ? static_cast<float>(fine[child] / coarse[cell]) : 1.0F;
    };
    shares.push_back({share(2 * cell), share(2 * cell + 1)});
  }
  return shares;
}

std::vector<Merge> merge_factors(const Axis& axis, const Widths& fine, const Widths& coarse) {
  if (fine.size() == coarse.size()) return std::vector(coarse.size(), Merge{1, {1, 0}});
  std::vector<Merge> merges;
  for (std::size_t cell = 0; cell < coarse.size(); ++cell) {
    const auto wall = [&](std::size_t child) {
      if (child == fine.size() || fine[child] == 0) return 0.0F;
      const End end = child == 0 ? axis.low : child + 1 == fine.size() ? axis.high : End::fixed_cell;
      return static_cast<float>(wall_distance(end, fine[child]) / wall_distance(end, coarse[cell]));
    };
    // The one face of a single cell leads back to itself.
    const double face = coarse.size() > 1 ? face_distance(fine, 2 * cell) / face_distance(coarse, cell) : 0;
    merges.push_back({static_cast<float>(face), {wall(2 * cell), wall(2 * cell + 1)}});
  }
  return merges;
}

}  // namespace yoke::detail::solve
