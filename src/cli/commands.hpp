#pragma once

#include "program.hpp"

namespace yoke::cli {

// Each command is one file, <name>_command.cpp, that defines `void add_<name>_command(CLI::App& app)`.

}  // namespace yoke::cli
