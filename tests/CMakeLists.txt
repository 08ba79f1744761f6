find_package(GTest REQUIRED)
include(GoogleTest)

set(YOKE_TEST_DATA ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Optional third-party data; tests that need it skip without it")

# The system's Python has the system's NumPy and h5py, which serve as independent oracles.
find_program(YOKE_PYTHON python3 HINTS /usr/bin REQUIRED)
set(yoke_python_support ${CMAKE_CURRENT_SOURCE_DIR}/python)

# CTest knows only whole Python files, so it prints their skipped cases at its end.
set(skipped_cases ${PROJECT_BINARY_DIR}/skipped-cases.txt)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake @ONLY CONTENT [[
set(CTEST_CUSTOM_PRE_TEST "truncate --size=0 \"@skipped_cases@\"")
set(CTEST_CUSTOM_POST_TEST "sort \"@skipped_cases@\"")
]])

if(YOKE_GPU_LANGUAGE STREQUAL HIP) # the compiler's own tools, which read its code for GPUs
  file(REAL_PATH ${CMAKE_HIP_COMPILER} compiler)
  cmake_path(GET compiler PARENT_PATH llvm)
  find_program(YOKE_LLVM_OBJDUMP llvm-objdump HINTS ${llvm} REQUIRED)
  find_program(YOKE_LLVM_READELF llvm-readelf HINTS ${llvm} REQUIRED)
endif()

function(yoke_set_up_test_program target)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${target} PRIVATE YOKE_TEST_DATA="${YOKE_TEST_DATA}")
  # GoogleTest's macros take three times as long to compile when optimised.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  yoke_enable_warnings(${target})
endfunction()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  add_library(mpi_leaks OBJECT sanitizers/mpi_leaks.cpp)
  target_link_libraries(yoke_assembly INTERFACE $<TARGET_OBJECTS:mpi_leaks>)
  add_dependencies(yoke_assembly mpi_leaks)
endif()

# Builds the programs marked THREADED, and nothing else.
add_custom_target(threaded_tests)

# yoke_add_test(<name> [THREADED] SOURCES ... LIBRARIES ...) makes one GoogleTest program, with a CTest entry for each
# case. Cases with "Gpu" in their name carry the label `gpu`. A THREADED program also runs under ThreadSanitizer.
function(yoke_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "THREADED" "" "SOURCES;LIBRARIES")
  set(target test_${name})
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  yoke_set_up_test_program(${target})
  set(label)
  if(arg_THREADED)
    add_dependencies(threaded_tests ${target})
    set(label LABELS threaded)
  endif()
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES TEST_FILTER "-*Gpu*"
                       PROPERTIES TIMEOUT 300 ${label})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES TEST_FILTER "*Gpu*"
                       PROPERTIES TIMEOUT 300 LABELS gpu RESOURCE_LOCK gpu) # some count the GPU's free memory
endfunction()

# yoke_add_python_test(<name> <file> [ENVIRONMENT <name=value>...]) runs a unittest file. Its classes with "Gpu" in
# their name make a second entry, with the label `gpu`.
function(yoke_add_python_test name file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ENVIRONMENT")
  get_filename_component(file ${file} ABSOLUTE)
  set(entries ${name})
  add_test(NAME ${name} COMMAND ${YOKE_PYTHON} -B ${yoke_python_support}/run.py ${file} main)
  file(STRINGS ${file} gpu_classes REGEX "^class [A-Za-z]*Gpu")
  if(gpu_classes)
    list(APPEND entries ${name}.Gpu)
    add_test(NAME ${name}.Gpu COMMAND ${YOKE_PYTHON} -B ${yoke_python_support}/run.py ${file} gpu)
    set_tests_properties(${name}.Gpu PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
  endif()
  set_tests_properties(${entries} PROPERTIES
    TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT "YOKE_TEST_DATA=${YOKE_TEST_DATA};YOKE_SKIPPED_CASES=${skipped_cases};${arg_ENVIRONMENT}")
endfunction()

add_subdirectory(layering)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=") # its samples are only compiled
  add_subdirectory(docs)
endif()
add_subdirectory(unit/core)
add_subdirectory(unit/topology)
add_subdirectory(unit/decomposition)
add_subdirectory(unit/runtime)
add_subdirectory(unit/sim)
add_subdirectory(unit/fake_driver)
add_subdirectory(conformance)
add_subdirectory(unit/diagnose)
add_subdirectory(unit/comm)
add_subdirectory(multirank)
add_subdirectory(stand_ins)
add_subdirectory(unit/io)
add_subdirectory(unit/collective)
add_subdirectory(stencil)
add_subdirectory(solve)
add_subdirectory(simulations)
add_subdirectory(released)
add_subdirectory(table)
add_subdirectory(montecarlo)
add_subdirectory(tune)
add_subdirectory(stored)
add_subdirectory(sycl)
add_subdirectory(hip)

if(YOKE_BUILD_COMMAND)
  add_subdirectory(cli)
endif()

# Never built. It tells clang-tidy how to read the files that only other projects or other configurations compile, and
# the pages' samples, whose own target has a precompiled header.
file(GLOB page_sample_sources CONFIGURE_DEPENDS docs/*.cpp)
if(TARGET MPI::MPI_CXX)
  add_library(only_linted OBJECT EXCLUDE_FROM_ALL
    fuzz/main.cpp fuzz/parsers.cpp package/jacobi.cpp ${page_sample_sources}
    ../src/io/lzf_absent.cpp ../src/plan/optimise_absent.cpp ../src/transports/mpi/absent.cpp)
  target_include_directories(only_linted PRIVATE ../apps ../src)
  target_link_libraries(only_linted PRIVATE yoke::yoke fmt::fmt MPI::MPI_CXX)
endif()
