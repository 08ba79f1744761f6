# For the host code that calls CUDA or HIP: the target yoke_gpu_headers, and the libraries in yoke_gpu_runtime.
add_library(yoke_gpu_headers INTERFACE)

if(YOKE_GPU_LANGUAGE STREQUAL CUDA)
  target_include_directories(yoke_gpu_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  set(yoke_gpu_runtime CUDA::cudart_static)
endif()

if(YOKE_WITH_HIP)
  string(TOUPPER ${YOKE_HIP_PLATFORM} yoke_platform)
  target_compile_definitions(yoke_gpu_headers INTERFACE __HIP_PLATFORM_${yoke_platform}__)
  target_include_directories(yoke_gpu_headers SYSTEM INTERFACE ${YOKE_HIP_INCLUDE_DIR})
  if(YOKE_HIP_PLATFORM STREQUAL amd)
    set(yoke_gpu_runtime yoke::hip_runtime)
  else()
    list(APPEND yoke_gpu_runtime CUDA::cuda_driver)
  endif()
endif()
