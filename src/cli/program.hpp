#pragma once

#include <functional>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace yoke::cli {

/// The whole life of the program: watches for signals, runs the command named by the arguments, and turns what it
/// throws into one line on standard error. Returns the exit status: 0 for success, 2 for bad arguments or input
/// (InputError, OutOfMemory), 128 plus the signal's number when interrupted, and 1 for any other failure.
int run_program(int argc, const char* const* argv, const std::function<void(CLI::App&)>& add_commands);

}  // namespace yoke::cli
