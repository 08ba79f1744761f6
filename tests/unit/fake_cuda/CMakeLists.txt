if(NOT YOKE_WITH_CUDA)
  return()
endif()

# The real back end's host code, with the fake in place of the CUDA runtime. It also takes the conformance suite.
yoke_add_test(fake_cuda
  SOURCES backend_test.cpp devices.cpp memory.cpp nvtx.cpp state.cpp streams.cpp
          ../../conformance/memory_test.cpp ../../conformance/stream_test.cpp
  LIBRARIES yoke::backend_cuda_host yoke::backend_cpu)
target_include_directories(test_fake_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
