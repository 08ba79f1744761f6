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

}  // namespace

AnyGrid::AnyGrid(const Team& team, const Domain& domain, const SplitOptions& options) {
  check_domain(domain);
  team.processes().collectively("Grid", [&] {
    state_ = std::make_shared<detail::GridState>(team, decompose(domain, team.link_bandwidths(), options), options);
    for (const Device& device : team.local_devices()) state_->streams.emplace_back(device);
    state_->layout = std::make_shared<detail::Layout>(state_->decomposition, 0, nullptr);
  });
}

const Team& AnyGrid::team() const { return state_->team; }

const Decomposition& AnyGrid::decomposition() const {
  state_->split_is_settled = true;
  return state_->decomposition;
}

const Domain& AnyGrid::domain() const { return state_->domain(); }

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
