#include "bindings.hpp"

NB_MODULE(_core, module) {
  using namespace yoke::python;
  module.doc() = "The compiled part of yoke. Programs use the names in `yoke`.";
  bind_errors();
  bind_devices(module);
  bind_team(module);
  bind_mpi(module);
  bind_topology(module);
  bind_tables(module);
  bind_fields(module);
}
