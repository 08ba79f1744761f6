yoke_add_library(assembly
  SOURCES devices.cpp
  PUBLIC yoke::runtime
  PRIVATE yoke::backend_cpu yoke::backend_cuda)
