find_package(nlohmann_json REQUIRED)

yoke_add_library(topology
  SOURCES machine.cpp machine_json.cpp read_machine.cpp
  PUBLIC yoke::core
  PRIVATE nlohmann_json::nlohmann_json)
