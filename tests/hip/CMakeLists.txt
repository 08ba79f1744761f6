if(NOT YOKE_GPU_LANGUAGE STREQUAL HIP OR NOT YOKE_BUILD_COMMAND OR NOT YOKE_BUILD_EXAMPLES)
  return()
endif()

list(JOIN CMAKE_HIP_ARCHITECTURES , targets)
yoke_add_python_test(hip.code_objects code_objects_test.py
  ENVIRONMENT PROGRAMS=${PROJECT_BINARY_DIR}/bin OBJDUMP=${YOKE_LLVM_OBJDUMP} READELF=${YOKE_LLVM_READELF}
              TARGETS=${targets})

# What can be checked of this back end without a GPU, and is not checked by the other builds.
set(programs yoke_command yoke_bench_command test_compile test_emulated_warps test_fake_driver test_solve_fused)
get_property(examples DIRECTORY ${PROJECT_SOURCE_DIR}/examples PROPERTY BUILDSYSTEM_TARGETS)
add_custom_target(hip_tests DEPENDS ${programs} ${examples})
