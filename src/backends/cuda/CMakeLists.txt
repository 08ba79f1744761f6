if(NOT YOKE_WITH_CUDA)
  yoke_add_library(backend_cuda SOURCES absent.cpp PUBLIC yoke::runtime)
  return()
endif()

# The host code does not link the CUDA runtime itself, so that tests can give it a fake one.
yoke_add_library(backend_cuda_host
  SOURCES copy.cpp device.cpp driver.cpp gpu.cpp memory.cpp partitions.cpp stream.cpp
  PUBLIC yoke::runtime
  PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(yoke_backend_cuda_host SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

yoke_add_library(backend_cuda SOURCES kernels.cu PUBLIC yoke::runtime PRIVATE yoke::backend_cuda_host CUDA::cudart_static)
