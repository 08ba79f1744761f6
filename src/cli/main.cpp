#include "commands.hpp"
#include "program.hpp"

namespace yoke::cli {
namespace {

/// In the order that help lists them.
void add_commands([[maybe_unused]] CLI::App& app) {
  // One line for each command.
}

}  // namespace
}  // namespace yoke::cli

int main(int argc, char** argv) { return yoke::cli::run_program(argc, argv, yoke::cli::add_commands); }
