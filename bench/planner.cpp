#include <bit>
#include <utility>

#include <fmt/core.h>

#include <yoke/assembly/simulation.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/core/size.hpp>
#include <yoke/diagnose/collective_trial.hpp>
#include <yoke/plan/planner.hpp>

#include "bench.hpp"

namespace yoke::bench {
namespace {

Machine dgx1v() {
  Machine machine(8, {.kind = LinkKind::sys});
  constexpr int quad[4][4] = {{0, 1, 1, 2}, {1, 0, 2, 1}, {1, 2, 0, 2}, {2, 1, 2, 0}};
  for (int a = 0; a < 8; ++a) {
    machine.device(a).numa_node = a / 4;
    for (int b = a / 4 * 4; b < a; ++b) machine.connect(a, b, Link::nvlink(quad[a % 4][b % 4]));
    if (a < 4) machine.connect(a, a + 4, Link::nvlink(a < 2 ? 2 : 1));
  }
  return machine;
}

/// A hypercube with links of one, two and three lanes, so that no symmetry helps the solver.
Machine uneven_cube(unsigned devices) {
  Machine machine(static_cast<int>(devices), Link::pcie(false));
  for (unsigned a = 0; a < devices; ++a) {
    for (unsigned b = 0; b < a; ++b) {
      if (!std::has_single_bit(a ^ b)) continue;
      machine.connect(static_cast<int>(a), static_cast<int>(b),
                      Link::nvlink(static_cast<int>(1 + ((a + (a * b)) % 3))));
    }
  }
  return machine;
}

Machine switch_with_dead_link(int devices) {
  Machine machine = Machine::on_switch(devices, 18);
  machine.link(0, 1).peer_access = false;
  return machine;
}

void time_planning(const Context& context, const char* name, const Machine& machine) {
  const auto sample = [&] {
    const Stopwatch watch;
    for (const CollectiveKind kind : all_collective_kinds) plan_collective(machine, kind);
    return watch.elapsed().count() * 1e3;
  };
  context.report({fmt::format("all four plans, {} {}", machine.size(), name), measure(sample), "ms"});
}

void model_runs(const Context& context, const char* name, const Machine& machine) {
  const std::size_t bytes = std::size_t{1} << (context.quick ? 12 : 28);
  const Team team = make_team(Simulation(machine).devices());
  for (const CollectiveKind kind : all_collective_kinds) {
    const CollectiveOutcome outcome = try_collective(team, {.kind = kind, .bytes = bytes, .repeats = 1});
    if (!outcome.fault.empty()) throw DeviceError(outcome.fault);
    const double message_bytes = static_cast<double>(bytes) / (kind == CollectiveKind::all_to_all ? machine.size() : 1);
    const auto milliseconds = [&](double cost) { return cost * message_bytes / lane_gb_per_second / 1e6; };
    context.report({fmt::format("{} on {}, {} a device", to_string(kind), name, format_bytes(bytes)),
                    {outcome.median().count() * 1e3},
                    "ms",
                    {{"the plan's cost", milliseconds(plan_collective(machine, kind).cost)},
                     {"direct copies", milliseconds(plan_cost(direct_plan(kind, machine.size()), machine))}},
                    /*modelled=*/true});
  }
}

}  // namespace

void bench_planner(const Context& context) {
  time_planning(context, "as in a DGX-1V", dgx1v());
  time_planning(context, "in an uneven hypercube", uneven_cube(context.quick ? 4 : 16));
  time_planning(context, "on a switch", Machine::on_switch(context.quick ? 4 : 72, 18));
  time_planning(context, "on a switch with a dead link", switch_with_dead_link(context.quick ? 4 : 72));
  model_runs(context, "a DGX-1V", dgx1v());
  model_runs(context, "8 on a switch", Machine::on_switch(8, 18));
}

}  // namespace yoke::bench
