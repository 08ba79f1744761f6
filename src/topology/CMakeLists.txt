find_package(nlohmann_json REQUIRED)

yoke_add_library(topology
  SOURCES machine.cpp machine_json.cpp nvidia_smi.cpp paste.cpp read_machine.cpp rocm_smi.cpp svg.cpp svg_canvas.cpp
          table.cpp
  PUBLIC yoke::core
  PRIVATE nlohmann_json::nlohmann_json)
