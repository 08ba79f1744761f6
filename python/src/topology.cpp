#include <filesystem>
#include <optional>
#include <utility>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <yoke/assembly/simulation.hpp>
#include <yoke/comm/link_probe.hpp>
#include <yoke/runtime/discover.hpp>
#include <yoke/topology/render.hpp>

#include "bindings.hpp"

namespace yoke::python {
namespace {

using namespace nb::literals;

std::vector<Device> simulate(const Machine& machine, const std::vector<std::pair<int, int>>& corrupt) {
  SimOptions options;
  for (const auto& [from, to] : corrupt) options.faults.push_back({from, to, LinkFault::Effect::corrupt});
  return Simulation(machine, options).devices();
}

void bind_link(nb::module_& module) {
  nb::class_<Link>(module, "Link", "One direction between two devices.")
      .def_prop_ro(
          "kind", [](const Link& link) { return to_string(link.kind); },
          "`local`, `nvlink`, `xgmi`, `xelink`, or a PCIe path: `pix`, `pxb`, `phb`, `node` or `sys`.")
      .def_ro("lanes", &Link::lanes, "Of NVLink or another fabric; 0 for PCIe.")
      .def_ro("peer_access", &Link::peer_access, "Whether the first device can reach the memory of the second.")
      .def_prop_ro("gb_per_second", &Link::gb_per_second, "As a topology file gives it, or else modelled.")
      .def("__repr__", [](const Link& link) { return "<Link " + short_name(link) + ">"; });
}

void bind_machine(nb::module_& module) {
  nb::class_<Machine>(module, "Topology", "How devices are wired. It prints as a table, and a notebook draws it.")
      .def_static(
          "read",
          [](const std::filesystem::path& path, std::optional<bool> switched) { return read_machine(path, switched); },
          "path"_a, nb::kw_only(), "switched"_a = nb::none(),
          "Reads yoke's JSON, or the saved output of `nvidia-smi topo -m` or of AMD's or Intel's like.\n\n"
          "`switched` says whether NVLinks go through a switch, which is otherwise inferred.")
      .def_static(
          "parse",
          [](std::string_view text, std::optional<bool> switched) { return parse_machine(text, "topology", switched); },
          "text"_a, nb::kw_only(), "switched"_a = nb::none(), "The same for pasted text.")
      .def(
          "link", [](const Machine& machine, int source, int target) { return machine.link(source, target); },
          "source"_a, "target"_a, "The link between the devices of those numbers.")
      .def_prop_ro("switched", &Machine::switched, "Whether all of a device's fabric links share one port on a switch.")
      .def("islands", &Machine::islands, "For each device, the lowest-numbered one that fabric links join it to.")
      .def("simulate", simulate, nb::kw_only(), "corrupt"_a = nb::tuple(),
           "Devices on host memory that are wired like this. The `corrupt` pairs of numbers damage what they carry.")
      .def("to_json", &to_json, "The text of a topology file, which `sim:FILE` can simulate.")
      .def("to_svg", &to_svg, "title"_a = "Topology", "A figure of the wiring, beside the matrix of links.")
      .def("_repr_svg_", [](const Machine& machine) { return to_svg(machine, "Topology"); })
      .def("__len__", &Machine::size)
      .def("__str__", &to_table)
      .def("__repr__", [](const Machine& machine) { return "<Topology of " + summarize(machine) + ">"; });
  module.def(
      "discover_topology", [](const std::vector<Device>& devices) { return discover_machine(devices); }, "devices"_a,
      WithoutGil());
}

/// Each mechanism's name, with the state that it found and the reason for that.
using Verdicts = std::vector<std::pair<std::string_view, std::pair<std::string_view, std::string>>>;

Verdicts check_pair(LinkProbe& probe, const Device& source, const Device& target) {
  Verdicts verdicts;
  for (const Mechanism mechanism : all_mechanisms) {
    const LinkVerdict verdict = probe.check(source, target, mechanism);
    verdicts.emplace_back(to_string(mechanism), std::pair(to_string(verdict.state), verdict.detail));
  }
  return verdicts;
}

}  // namespace

void bind_topology(nb::module_& module) {
  bind_link(module);
  bind_machine(module);
  nb::class_<LinkProbe>(module, "LinkProbe")
      .def(nb::init<std::size_t>(), "size_bytes"_a)
      .def("check", check_pair, "source"_a, "target"_a, WithoutGil());
}

}  // namespace yoke::python
