// Steps and fields under mpirun, for ranks_test.py: stencil_ranks SCENARIO

#include <csignal>
#include <fstream>
#include <map>
#include <thread>

#include <fmt/core.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/core/error.hpp>

#include "stencil/trial.hpp"

namespace yoke::test {
namespace {

constexpr Seconds deadline(1.5);

/// Runs Jacobi for twice the deadline. The last rank calls `mishap` early on.
void run_long(const std::function<void()>& mishap) {
  const Team team = all_devices("cpu");
  Step step(programs_2d().front().make(jacobi_trial(team, 60, 40, 4).setting).actions);
  step.prepare();
  set_timeout(deadline);
  const auto on_step = [&](std::int64_t number) {
    if (number == 10 && team.first_local() == team.size() - 1) mishap();
  };
  const Stopwatch watch;
  step.run(INT64_MAX, {.on_step = on_step, .cancel = [&] { return watch.elapsed() > 2 * deadline; }});
}

void explain_alone() {
  const Team team = all_devices("cpu");
  Step step(programs_2d().front().make(jacobi_trial(team, 60, 40, 4).setting).actions, {.depth = 4});
  step.prepare();
  set_timeout(deadline);
  if (team.processes().rank() == 1) fmt::print("depth {}\n", step.explain().depth);
  step.run(8);
}

/// The number after `key` in a file of /proc/self.
std::int64_t own_figure(const std::string& file, const std::string& key) {
  std::ifstream in("/proc/self/" + file);
  for (std::string word; in >> word && word != key;) {
  }
  std::int64_t number = -1;
  in >> number;
  return number;
}

/// Prints the bytes that this rank read, and by how many its peak memory grew.
void copy_file() {
  const Team team = all_devices("cpu");
  const std::int64_t read_before = own_figure("io", "rchar:");
  const std::int64_t peak_before = own_figure("status", "VmHWM:");
  Field<float> field(Grid<2>(team, last_axes<2>(open_array("in.npy")->shape())), "u");
  field.load("in.npy");
  field.save("out.npy");
  fmt::print("read {} held {}\n", own_figure("io", "rchar:") - read_before,
             (own_figure("status", "VmHWM:") - peak_before) * 1024);
}

void run(const std::string& name) {
  const std::map<std::string, std::function<void()>> scenarios{
      {"healthy", [] { run_long([] {}); }},
      {"throws", [] { run_long([] { throw std::runtime_error("the fan fell off"); }); }},
      {"throws_input_error", [] { run_long([] { throw InputError("the fan fell off"); }); }},
      {"is_killed", [] { run_long([] { std::raise(SIGKILL); }); }},
      {"stalls", [] { run_long([] { std::this_thread::sleep_for(std::chrono::minutes(5)); }); }},
      {"explain_alone", explain_alone},
      {"copy_file", copy_file},
  };
  scenarios.at(name)();
}

}  // namespace
}  // namespace yoke::test

int main(int argc, char** argv) try {
  yoke::test::run(argc > 1 ? argv[1] : "");
  fmt::print("finished\n");
} catch (const std::exception& error) {
  std::fprintf(stderr, "scenario: %s\n", error.what());
  return 1;
}
