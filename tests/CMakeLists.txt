find_package(GTest REQUIRED)
include(GoogleTest)

set(YOKE_TEST_DATA ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Optional third-party data; tests that need it skip without it")

# yoke_add_test(<name> SOURCES ... LIBRARIES ...) makes one GoogleTest program, with a CTest entry for each case.
# Cases with "Gpu" in their name carry the label `gpu`.
function(yoke_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  set(target test_${name})
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} fmt::fmt GTest::gmock GTest::gtest_main)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${target} PRIVATE YOKE_TEST_DATA="${YOKE_TEST_DATA}")
  # GoogleTest's macros take three times as long to compile when optimised.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  yoke_enable_warnings(${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "-*Gpu*" PROPERTIES TIMEOUT 300)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "*Gpu*"
                       PROPERTIES TIMEOUT 300 LABELS gpu)
endfunction()

add_subdirectory(unit/core)
