#pragma once

#include <nanobind/nanobind.h>

namespace yoke::python {

namespace nb = nanobind;

/// For a call that may take long or wait for other ranks, and that touches no Python object.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// Each adds one file's part of `yoke._core`.

void bind_errors();
void bind_devices(nb::module_& module);
void bind_fields(nb::module_& module);
void bind_team(nb::module_& module);
void bind_mpi(nb::module_& module);
void bind_topology(nb::module_& module);
void bind_tables(nb::module_& module);

}  // namespace yoke::python
