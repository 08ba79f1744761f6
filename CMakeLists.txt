cmake_minimum_required(VERSION 3.25)
project(yoke VERSION 0.1.0 DESCRIPTION "All the GPUs of a machine or cluster, as one" LANGUAGES C CXX)

option(YOKE_BUILD_COMMAND "Build the yoke command" ${PROJECT_IS_TOP_LEVEL})
option(YOKE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(YOKE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(YOKE_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(YokeCcache)
include(YokeCuda)
include(YokeTargets)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# From the bottom layer up.
add_subdirectory(src/core)
add_subdirectory(src/topology)
add_subdirectory(src/runtime)
add_subdirectory(src/runtime/discovery)
include(src/comm/link_probe.cmake)
add_subdirectory(src/diagnose)
add_subdirectory(src/backends/cpu)
add_subdirectory(src/backends/cuda)
add_subdirectory(src/backends/sim)
add_subdirectory(src/comm)
add_subdirectory(src/transports)
add_subdirectory(src/io)
add_subdirectory(src/assembly)

if(YOKE_BUILD_COMMAND)
  add_subdirectory(src/cli)
endif()

if(YOKE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(YOKE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
