find_package(nlohmann_json REQUIRED)

yoke_add_library(tune
  SOURCES cache.cpp entry_json.cpp key.cpp race.cpp tuner.cpp tuning.cpp versions.cpp
  PUBLIC yoke::comm
  PRIVATE yoke::discovery yoke::io nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
yoke_optimise_little(yoke_tune)
