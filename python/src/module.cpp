#include <yoke/core/version.hpp>

#include "bindings.hpp"

NB_MODULE(_core, module) {
  using namespace yoke::python;
  module.doc() = "The compiled part of yoke. Programs use the names in `yoke`.";
  module.attr("version") = nb::str(yoke::version().data(), yoke::version().size());
  bind_errors();
  bind_devices(module);
  bind_team(module);
  bind_fields(module);
  bind_mpi(module);
  bind_dlpack(module);
  bind_files(module);
  bind_solver(module);
  bind_topology(module);
  bind_tables(module);
  bind_actions(module);
  bind_steps(module);
}
