if(NOT YOKE_WITH_CUDA AND NOT YOKE_WITH_HIP)
  yoke_add_library(backend_gpu SOURCES absent.cpp PUBLIC yoke::runtime)
  return()
endif()

if(YOKE_WITH_HIP)
  set(vendor hip)
  set(vendor_sources hip/hip_gpu.cpp hip/${YOKE_HIP_PLATFORM}.cpp)
else()
  set(vendor cuda)
  set(vendor_sources cuda/cuda_gpu.cpp cuda/driver.cpp cuda/partitions.cpp)
endif()

# What a file needs to include api.hpp.
add_library(yoke_gpu_api INTERFACE)
target_include_directories(yoke_gpu_api INTERFACE ${vendor})
target_link_libraries(yoke_gpu_api INTERFACE yoke_gpu_headers)

# The host code does not link the vendor's runtime itself, so that tests can give it a fake one.
yoke_add_library(backend_gpu_host
  SOURCES copy.cpp device.cpp gpu.cpp memory.cpp stream.cpp ${vendor_sources}
  PUBLIC yoke::runtime
  PRIVATE $<BUILD_INTERFACE:yoke_gpu_api>)

yoke_kernel_sources(kernels.cu)
yoke_add_library(backend_gpu SOURCES kernels.cu PUBLIC yoke::runtime PRIVATE yoke::backend_gpu_host ${yoke_gpu_runtime})
