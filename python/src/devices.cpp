#include <functional>

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <yoke/assembly/devices.hpp>

#include "bindings.hpp"

namespace yoke::python {
namespace {

template <auto member>
auto info(const Device& device) {
  return device.info().*member;
}

}  // namespace

void bind_devices(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Device>(module, "Device", "A GPU, the CPU, or a partition of either.")
      .def_prop_ro("label", info<&DeviceInfo::label>, "How messages name it: `cuda:1`, or `cuda:0[2/4]`.")
      .def_prop_ro("backend", info<&DeviceInfo::backend>, "`cpu`, `cuda`, `sycl` or `sim`.")
      .def_prop_ro("name", info<&DeviceInfo::name>, "The vendor's name for it.")
      .def_prop_ro("uuid", info<&DeviceInfo::uuid>, "Of the physical device, which partitions share.")
      .def_prop_ro("pci_address", info<&DeviceInfo::pci_address>, "Empty for the CPU.")
      .def_prop_ro("numa_node", info<&DeviceInfo::numa_node>, "-1 where it is unknown.")
      .def_prop_ro("processors", info<&DeviceInfo::processors>, "A GPU's multiprocessors, or a CPU's threads.")
      .def_prop_ro("memory_bytes", info<&DeviceInfo::memory_bytes>, "The size of its memory.")
      .def_prop_ro("free_bytes", &Device::free_bytes, "How much of its memory is free now.")
      .def("has_peer_access_to", &Device::has_peer_access_to, "owner"_a,
           "Whether this device can reach the memory of `owner`. Access is directed, and not transitive.")
      .def("peers", &Device::peers, "The other devices of its list that have access both ways.")
      .def(
          "__eq__", [](const Device& a, const Device& b) { return a == b; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](const Device& device) { return std::hash<std::string>{}(device.label()) / 2; })
      .def("__repr__",
           [](const Device& device) { return "<Device " + device.label() + ": " + device.info().name + ">"; });

  module.def("devices", &devices, "choice"_a = "auto", WithoutGil(),
             "This machine's devices that `choice` names, as for `set_devices`.");
}

}  // namespace yoke::python
