find_package(nlohmann_json REQUIRED)

option(YOKE_WITH_CLP "Plan collectives optimally, where COIN-OR Clp is found" ON)
if(YOKE_WITH_CLP)
  find_path(YOKE_CLP_INCLUDE_DIR Clp_C_Interface.h PATH_SUFFIXES coin coin-or clp/coin)
  find_library(YOKE_CLP_LIBRARY NAMES libClp.so.1 Clp)
endif()

set(planner_sources arborescence.cpp chunking.cpp collective_plan.cpp flow.cpp network.cpp pair_counts.cpp pipeline.cpp
                    plan_json.cpp planner.cpp schedule.cpp strands.cpp)
if(YOKE_WITH_CLP AND YOKE_CLP_INCLUDE_DIR AND YOKE_CLP_LIBRARY)
  list(APPEND planner_sources clp_library.cpp optimise_clp.cpp)
  set(planner_has_clp ON)
else()
  message(STATUS "yoke: without Clp, collectives follow shortest paths")
  list(APPEND planner_sources optimise_absent.cpp)
endif()
list(TRANSFORM planner_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
yoke_add_library(planner
  SOURCES ${planner_sources}
  PUBLIC yoke::topology
  PRIVATE nlohmann_json::nlohmann_json)
if(planner_has_clp)
  target_include_directories(yoke_planner SYSTEM PRIVATE ${YOKE_CLP_INCLUDE_DIR})
  set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/clp_library.cpp
    PROPERTIES COMPILE_DEFINITIONS YOKE_CLP_LIBRARY="${YOKE_CLP_LIBRARY}")
endif()
