#include <nanobind/stl/string_view.h>

#include <yoke/comm/team.hpp>
#include <yoke/core/error.hpp>

#include "bindings.hpp"

namespace yoke::python {

void bind_mpi(nb::module_& module) {
  using namespace nb::literals;
  const auto refuse = [](std::string_view, int, std::string_view) -> Team {
    throw Unavailable(
        "cannot use a communicator: this build has no MPI; put the mpicxx of your MPI on the PATH, and `pip install` "
        "yoke's source, not a wheel");
  };
  module.def("team_of_communicator", refuse, "choice"_a, "handle"_a, "library"_a);
}

}  // namespace yoke::python
