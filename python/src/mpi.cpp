#include <array>
#include <string>

#include <nanobind/stl/string_view.h>

#include <yoke/core/error.hpp>
#include <yoke/mpi.hpp>

#include "bindings.hpp"

namespace yoke::python {
namespace {

std::string_view first_line(std::string_view text) { return text.substr(0, text.find_first_of("\n\0", 0, 2)); }

/// A communicator's handle is valid only in the MPI library that made it.
void check_same_library(std::string_view theirs) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> ours{};
  int length = 0;
  MPI_Get_library_version(ours.data(), &length);
  int started = 0;
  MPI_Initialized(&started);
  if (first_line(theirs) == first_line(ours.data()) && started != 0) return;
  throw Unavailable("mpi4py and yoke have not loaded the same MPI library: mpi4py has \"" +
                    std::string(first_line(theirs)) + "\", and yoke has \"" + std::string(first_line(ours.data())) +
                    "\"; install both from source with one MPI");
}

Team team_of_communicator(std::string_view choice, MPI_Fint handle, std::string_view library) {
  check_same_library(library);
  return all_devices(MPI_Comm_f2c(handle), choice);
}

}  // namespace

void bind_mpi(nb::module_& module) {
  using namespace nb::literals;
  module.def("team_of_communicator", team_of_communicator, "choice"_a, "handle"_a, "library"_a, WithoutGil());
}

}  // namespace yoke::python
