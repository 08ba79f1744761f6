#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <yoke/comm/team.hpp>

namespace yoke::detail {

/// A team with every transport of this build. With several ranks, each brings one device. `visible` holds those
/// and any others of this node whose wiring is of interest.
Team assemble_team(std::vector<Device> local, std::vector<Device> visible, std::shared_ptr<ProcessGroup> group);

/// A team in which each rank takes one device of its node's list.
Team assemble_ranks(std::string_view choice, std::shared_ptr<ProcessGroup> group);

}  // namespace yoke::detail
