add_library(mock_nvml SHARED mock_nvml.cpp)
target_include_directories(mock_nvml PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(mock_nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
yoke_enable_warnings(mock_nvml)

yoke_add_test(diagnose
  SOURCES discovery_test.cpp links_test.cpp
  LIBRARIES mock_nvml yoke::assembly yoke::diagnose yoke::discovery)
target_compile_definitions(test_diagnose PRIVATE
  YOKE_MOCK_NVML="$<TARGET_FILE_NAME:mock_nvml>"
  YOKE_HWLOC_XML="${CMAKE_CURRENT_SOURCE_DIR}/two_sockets.xml")
set_target_properties(test_diagnose PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
