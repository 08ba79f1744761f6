#pragma once

#include <string>
#include <vector>

#include <yoke/comm/team.hpp>

namespace yoke::cli {

/// The team for a value of `--devices`. All ranks work on one job, so this throws InputError unless they were given
/// the same arguments, `--devices` apart, and find the same `inputs`.
Team join_ranks(const std::string& devices, const std::vector<std::string>& inputs = {});

}  // namespace yoke::cli
