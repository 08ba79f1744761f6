yoke_kernel_sources(kernels.cpp)
yoke_add_test(conformance THREADED SOURCES kernel_test.cpp kernels.cpp memory_test.cpp stream_test.cpp
  LIBRARIES yoke::assembly yoke::backend_cpu)
if(YOKE_WITH_CUDA)
  target_sources(test_conformance PRIVATE cuda_test.cpp)
  target_link_libraries(test_conformance PRIVATE CUDA::cudart_static)
endif()
