yoke_add_library(plan
  SOURCES decomposition.cpp halo.cpp placement.cpp
  PUBLIC yoke::core)
