yoke_add_library(collective SOURCES collectives.cpp split_state.cpp PUBLIC yoke::comm yoke::planner)
