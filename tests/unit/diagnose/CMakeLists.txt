foreach(mock mock_amd_smi mock_nvml)
  add_library(${mock} SHARED ${mock}.cpp)
  target_include_directories(${mock} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${mock} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  yoke_enable_warnings(${mock})
endforeach()

yoke_add_test(diagnose
  SOURCES discovery_test.cpp links_test.cpp
  LIBRARIES mock_nvml yoke::assembly yoke::diagnose yoke::discovery)
target_compile_definitions(test_diagnose PRIVATE
  YOKE_MOCK_AMD_SMI="$<TARGET_FILE:mock_amd_smi>"
  YOKE_MOCK_NVML="$<TARGET_FILE_NAME:mock_nvml>"
  YOKE_HWLOC_XML="${CMAKE_CURRENT_SOURCE_DIR}/two_sockets.xml")
add_dependencies(test_diagnose mock_amd_smi)
set_target_properties(test_diagnose PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
