yoke_add_library(backend_sim
  SOURCES damage.cpp heap.cpp link_model.cpp region.cpp scheduler.cpp sim.cpp stream.cpp
  PUBLIC yoke::runtime yoke::topology)
