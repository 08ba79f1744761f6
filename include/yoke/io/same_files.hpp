#pragma once

#include <string>
#include <vector>

#include <yoke/comm/process_group.hpp>

namespace yoke {

/// Throws InputError unless every rank sees the same files, or equal copies of them. That matters because each rank
/// reads its own part of an input. A path that is not a regular file on a rank, such as a pipe, is not compared there.
/// All ranks call this.
void require_same_files(ProcessGroup& processes, const std::vector<std::string>& paths);

}  // namespace yoke
