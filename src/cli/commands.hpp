#pragma once

#include "program.hpp"

namespace yoke::cli {

// Each command is one file, <name>_command.cpp, that defines `void add_<name>_command(CLI::App& app)`.
void add_jacobi_command(CLI::App& app);
void add_solve_command(CLI::App& app);
void add_devices_command(CLI::App& app);
void add_topo_command(CLI::App& app);
void add_check_command(CLI::App& app);
void add_bandwidth_command(CLI::App& app);
void add_plan_command(CLI::App& app);
void add_collective_command(CLI::App& app);
void add_kmers_command(CLI::App& app);
void add_price_command(CLI::App& app);
void add_tune_command(CLI::App& app);
void add_completion_command(CLI::App& app);

}  // namespace yoke::cli
