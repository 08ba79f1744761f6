#pragma once

#include <string>
#include <vector>

#include <yoke/comm/process_group.hpp>

namespace yoke {

/// Collective. Each rank reads its own part of an input, so this throws InputError unless all have the same files, or
/// equal copies of them. What is no regular file on a rank, such as a pipe, is not compared there.
void require_same_files(ProcessGroup& processes, const std::vector<std::string>& paths);

}  // namespace yoke
