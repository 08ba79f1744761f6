yoke_kernel_sources(fold.cpp)
yoke_add_library(collective
  SOURCES arguments.cpp collectives.cpp fold.cpp mover.cpp planned_mover.cpp rank_mover.cpp router.cpp split_state.cpp
  PUBLIC yoke::comm yoke::planner
  PRIVATE yoke::discovery)
