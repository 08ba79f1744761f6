if(YOKE_WITH_CUDA)
  set(vendor_sources cuda.cpp nvtx.cpp vmm.cpp)
  set(vendor_tests cuda_test.cpp)
elseif(YOKE_GPU_LANGUAGE STREQUAL HIP)
  set(vendor_sources hip.cpp)
  set(vendor_tests hip_test.cpp)
  set(vendor_libraries yoke::transport_copy yoke::transport_managed yoke::transport_peer_store yoke::tune)
else()
  return()
endif()

add_library(fake_driver OBJECT devices.cpp memory.cpp state.cpp streams.cpp ${vendor_sources})
target_link_libraries(fake_driver PUBLIC yoke::backend_gpu_host yoke_gpu_api)
yoke_set_up_test_program(fake_driver)

# The real back end's host code, with the fake in place of the vendor's runtime. It also takes the conformance suite.
yoke_add_test(fake_driver
  SOURCES backend_test.cpp ${vendor_tests} ../../conformance/memory_test.cpp ../../conformance/stream_test.cpp
  LIBRARIES fake_driver yoke::backend_cpu ${vendor_libraries})
