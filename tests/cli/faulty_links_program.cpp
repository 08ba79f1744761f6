// `yoke check` and `yoke bandwidth` on two simulated devices whose stores from 0 to 1 fail as --devices says.
#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>

#include "commands.hpp"

std::vector<yoke::Device> yoke::devices(std::string_view choice) {
  const auto effect = choice == "hang" ? LinkFault::Effect::hang : LinkFault::Effect::drop;
  return Simulation(Machine(2), {.faults = {{0, 1, effect, LinkFault::Mechanism::store}}}).devices();
}

int main(int argc, char** argv) {
  return yoke::cli::run_program(argc, argv, [](CLI::App& app) {
    yoke::cli::add_check_command(app);
    yoke::cli::add_bandwidth_command(app);
  });
}
