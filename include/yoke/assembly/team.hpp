#pragma once

#include <string_view>
#include <vector>

#include <yoke/comm/team.hpp>

namespace yoke {

/// The devices that `choice` names (see `devices`), as a team. Under `mpirun` or `srun` all ranks call this, and each
/// takes one device of its node's list; ranks share devices where there are too few. MPI is started, and finalised at
/// exit, only if the program has not started it.
Team all_devices(std::string_view choice = "auto");

/// A team of this process alone, also under `mpirun`. The devices are distinct and of one back end.
Team make_team(const std::vector<Device>& devices);

}  // namespace yoke
