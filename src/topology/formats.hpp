#pragma once

#include <string_view>

#include <yoke/topology/machine.hpp>

// The readers behind `parse_machine`, which adds the file's name to their errors.
namespace yoke::detail {

Machine parse_machine_json(std::string_view text);

}  // namespace yoke::detail
