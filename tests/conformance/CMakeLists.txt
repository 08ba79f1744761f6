yoke_kernel_sources(kernels.cpp)
yoke_add_test(conformance THREADED SOURCES kernel_test.cpp kernels.cpp memory_test.cpp stream_test.cpp
  LIBRARIES yoke::assembly yoke::backend_cpu)
if(YOKE_GPU_LANGUAGE)
  target_sources(test_conformance PRIVATE gpu_test.cpp)
  target_link_libraries(test_conformance PRIVATE yoke_gpu_api ${yoke_gpu_runtime})
endif()
