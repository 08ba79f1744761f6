#pragma once

// A program that links nvtx.cpp is its own profiler.

#include <string>
#include <vector>

namespace yoke::test {

/// Since the last call: the name of each range that was opened, and "" for each that was closed. For one thread.
std::vector<std::string> take_nvtx_calls();

}  // namespace yoke::test
