#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <yoke/assembly/team.hpp>

#include "bindings.hpp"

namespace yoke::python {
namespace {

std::vector<Device> local_devices(const Team& team) {
  return {team.local_devices().begin(), team.local_devices().end()};
}

std::string describe(const Team& team) {
  std::string labels;
  for (const Device& device : team.local_devices()) labels += (labels.empty() ? "" : ", ") + device.label();
  const ProcessGroup& ranks = team.processes();
  if (ranks.size() == 1) return "<Team of " + labels + ">";
  return "<Team of " + std::to_string(ranks.size()) + " ranks; rank " + std::to_string(ranks.rank()) + " has " +
         labels + ">";
}

/// Every rank's text, in rank order.
std::vector<std::string> share_text(const Team& team, std::string_view mine) {
  std::vector<std::string> all;
  team.processes().collectively("checking arguments", [&] { all = team.processes().all_gather_text(mine); });
  return all;
}

}  // namespace

void bind_team(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Team>(module, "Team", "Devices that work as one: several in one process, or one in each rank.")
      .def_prop_ro("size", &Team::size, "The number of devices, in all ranks.")
      .def_prop_ro("local_devices", local_devices, "This process's devices.")
      .def_prop_ro(
          "rank", [](const Team& team) { return team.processes().rank(); }, "This process's rank, from 0.")
      .def_prop_ro(
          "ranks", [](const Team& team) { return team.processes().size(); }, "The number of processes.")
      .def(
          "__eq__", [](const Team& a, const Team& b) { return a == b; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](const Team& team) { return std::hash<const void*>{}(&team.impl()) / 2; })
      .def("__repr__", describe);

  module.def("all_devices", &all_devices, "choice"_a, WithoutGil());
  module.def("share_text", share_text, "team"_a, "mine"_a, WithoutGil());
  module.def("make_team", &make_team, "devices"_a, WithoutGil());
}

}  // namespace yoke::python
