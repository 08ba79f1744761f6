#pragma once

#include <nanobind/nanobind.h>

namespace yoke::python {

namespace nb = nanobind;

/// For a call that may take long or wait for other ranks, and that touches no Python object.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// The same for a part of a call.
auto without_gil(const auto& work) {
  const nb::gil_scoped_release released;
  return work();
}

// Each adds one file's part of `yoke._core`.

void bind_errors();
void bind_devices(nb::module_& module);
void bind_fields(nb::module_& module);
void bind_actions(nb::module_& module);
void bind_steps(nb::module_& module);
void bind_team(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_files(nb::module_& module);
void bind_solver(nb::module_& module);
void bind_mpi(nb::module_& module);
void bind_topology(nb::module_& module);
void bind_tables(nb::module_& module);

}  // namespace yoke::python
