#include <array>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/stencil/grid.hpp>

#include "stencil/state.hpp"

namespace yoke {
namespace {

void check_domain(const Domain& domain) {
  const std::string size = to_string(domain.size, domain.dimensions);
  for (int axis = 0; axis < 3; ++axis) {
    const Boundary& boundary = domain.boundaries[axis];
    if (domain.size[axis] < 1) throw InputError(fmt::format("a grid of size {} has no cells", size));
    if (boundary.ghosts < 0 || (boundary.ghosts > 0 && boundary.kind != Boundary::Kind::bounded)) {
      throw InputError(fmt::format("axis {} cannot have {} ghost cells", axis - domain.first_axis(), boundary.ghosts));
    }
  }
  // Far beyond any machine, and small enough that sums of padded sizes in bytes cannot overflow.
  constexpr std::int64_t most_cells = std::int64_t{1} << 50;
  if (checked_product(std::span(domain.size.at).last(domain.dimensions), "the grid") > most_cells) {
    throw InputError(fmt::format("the grid is too large: {} is more than 2^50 cells", size));
  }
}

std::shared_ptr<detail::GridState> sharing_devices(const detail::GridState& source, Decomposition decomposition) {
  return std::make_shared<detail::GridState>(source.team, std::move(decomposition), source.split, source.streams,
                                             nullptr, true);
}

/// Returns the grid derived from `source` in this way before, if it still exists, and otherwise calls `make`.
template <class Make>
std::shared_ptr<detail::GridState> derive(detail::GridState& source, const Index<3>& extra, const Index<3>& halved,
                                          Make make) {
  source.split_is_settled = true;
  std::weak_ptr<detail::GridState>& known =
      source.derived[{extra[0], extra[1], extra[2], halved[0], halved[1], halved[2]}];
  std::shared_ptr<detail::GridState> grid = known.lock();
  if (!grid) known = grid = make();
  return grid;
}

}  // namespace

AnyGrid::AnyGrid(const Team& team, const Domain& domain, const SplitOptions& options) {
  check_domain(domain);
  team.processes().collectively("Grid", [&] {
    state_ = std::make_shared<detail::GridState>(team, decompose(domain, team.link_bandwidths(), options), options);
    for (const Device& device : team.local_devices()) state_->streams.emplace_back(device);
    state_->layout = std::make_shared<detail::Layout>(state_->decomposition, detail::Margins{}, nullptr);
  });
}

const Team& AnyGrid::team() const { return state()->team; }

const Decomposition& AnyGrid::decomposition() const {
  state()->split_is_settled = true;
  return state_->decomposition;
}

const Domain& AnyGrid::domain() const { return state()->domain(); }

AnyGrid AnyGrid::faces_along(int axis) const {
  const int wide = axis_in_3d(axis);
  Index<3> staggered = staggered_;
  staggered[wide] = 1;
  if (domain().is(wide, Boundary::Kind::periodic)) return {state_, staggered};
  Index<3> extra = state_->extra;
  if (extra[wide]++ > 0) throw InputError(fmt::format("this grid is already of the faces along axis {}", axis));
  const std::shared_ptr<detail::GridState>& cells = state_->cells ? state_->cells : state_;
  const detail::Margins margins = cells->layout->margins | detail::Margins{.extra = extra};
  if (margins != cells->layout->margins)
    cells->layout = std::make_shared<detail::Layout>(cells->decomposition, margins, cells->layout->transport);
  const auto make = [&] {
    auto faces = sharing_devices(*cells, detail::extended(cells->decomposition, extra));
    faces->cells = cells;
    faces->extra = extra;
    return faces;
  };
  return {derive(*cells, extra, {}, make), staggered};
}

AnyGrid AnyGrid::coarsened_along(const std::vector<int>& axes) const {
  Index<3> halved = domain().margin(axes.empty() ? 1 : 0);
  for (const int axis : axes) halved[axis_in_3d(axis)] = 1;
  if (state_->cells) throw InputError("a grid of faces cannot be coarsened; coarsen its cells, and take their faces");
  if (domain().cells_and_ghosts() != domain().cells())
    throw InputError("a grid with ghost cells cannot be coarsened; give its fields boundaries instead");
  const auto make = [&] {
    auto coarse = sharing_devices(*state_, detail::coarsened(state_->decomposition, halved));
    coarse->layout = std::make_shared<detail::Layout>(coarse->decomposition, detail::Margins{}, nullptr);
    coarse->finer = state_;
    coarse->halved = halved;
    return coarse;
  };
  return {derive(*state_, {}, halved, make), staggered_};
}

const detail::GridState& detail::GridState::root() const {
  const GridState* grid = cells ? cells.get() : this;
  while (grid->finer) grid = grid->finer.get();
  return *grid;
}

int AnyGrid::axis_in_3d(int axis) const {
  if (axis < 0 || axis >= domain().dimensions) {
    throw InputError(
        fmt::format("a {}D grid has no axis {}; axes count from 0, slowest first", domain().dimensions, axis));
  }
  return domain().first_axis() + axis;
}

void detail::GridState::check_box(const AnyBox& box, std::string_view user) const {
  const int dimensions = domain().dimensions;
  if (box.dimensions != dimensions) {
    throw InputError(fmt::format("{} was given {}D indices, but the grid is {}D", user, box.dimensions, dimensions));
  }
  if (!domain().cells_and_ghosts().contains(box.box)) {
    throw InputError(fmt::format("{} was given the cells {}, but the grid has only {}", user,
                                 to_string(box.box, dimensions), to_string(domain().cells_and_ghosts(), dimensions)));
  }
}

}  // namespace yoke
