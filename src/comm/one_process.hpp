#pragma once

#include <memory>
#include <string_view>

#include <yoke/comm/process_group.hpp>

namespace yoke::detail {

/// The group of this process alone.
std::shared_ptr<ProcessGroup> one_process();

/// Prints `reason` and exits at once, from any thread. The launcher then ends the other ranks.
[[noreturn]] void end_process(std::string_view reason);

}  // namespace yoke::detail
