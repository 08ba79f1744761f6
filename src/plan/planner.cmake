set(planner_sources pair_counts.cpp)
list(TRANSFORM planner_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
yoke_add_library(planner SOURCES ${planner_sources} PUBLIC yoke::topology)
