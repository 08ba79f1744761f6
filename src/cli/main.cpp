#include "bench_command.hpp"
#include "commands.hpp"
#include "program.hpp"

namespace yoke::cli {
namespace {

/// In the order that help lists them.
void add_commands(CLI::App& app, char* const* argv) {
  add_jacobi_command(app);
  add_solve_command(app);
  add_devices_command(app);
  add_topo_command(app);
  add_check_command(app);
  add_bandwidth_command(app);
  add_plan_command(app);
  add_collective_command(app);
  add_kmers_command(app);
  add_price_command(app);
  add_tune_command(app);
  add_bench_command(app, [argv](const BenchArguments& /*checked*/) { hand_over_to_benchmarks(argv); });
  add_completion_command(app);
}

}  // namespace
}  // namespace yoke::cli

int main(int argc, char** argv) {
  return yoke::cli::run_program(argc, argv, [argv](CLI::App& app) { yoke::cli::add_commands(app, argv); });
}
