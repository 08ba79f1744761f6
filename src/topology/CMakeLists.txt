find_package(nlohmann_json REQUIRED)

yoke_add_library(topology
  SOURCES amd_tables.cpp link_matrix.cpp machine.cpp machine_json.cpp paste.cpp read_machine.cpp
          table.cpp xgmi.cpp
  PUBLIC yoke::core
  PRIVATE nlohmann_json::nlohmann_json)
yoke_optimise_little(yoke_topology)
