if(NOT YOKE_WITH_CUDA)
  return()
endif()

add_library(fake_cuda OBJECT devices.cpp memory.cpp nvtx.cpp state.cpp streams.cpp vmm.cpp)
target_include_directories(fake_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(fake_cuda PUBLIC yoke::backend_cuda_host)
yoke_set_up_test_program(fake_cuda)

# The real back end's host code, with the fake in place of the CUDA runtime. It also takes the conformance suite.
yoke_add_test(fake_cuda
  SOURCES backend_test.cpp ../../conformance/memory_test.cpp ../../conformance/stream_test.cpp
  LIBRARIES fake_cuda yoke::backend_cpu)
