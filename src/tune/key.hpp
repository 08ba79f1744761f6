#pragma once

// What a choice depends on besides its problem. All ranks call these, and get the same answer.

#include <vector>

#include <yoke/comm/team.hpp>
#include <yoke/tune/tuning.hpp>

namespace yoke::detail {

/// The software, the models, and the hardware in the team's order. It holds no UUID, host name or ordinal, so identical
/// nodes, and two spellings of the same devices, agree.
std::vector<KeyPart> machine_key(const Team& team);

std::vector<DeviceVariable> device_variables(ProcessGroup& group);

}  // namespace yoke::detail
